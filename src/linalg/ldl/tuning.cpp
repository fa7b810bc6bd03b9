#include "linalg/ldl/tuning.hpp"

#include <algorithm>

#include "linalg/ldl/plan.hpp"

namespace shoal::ldl {
namespace {

/// For entries of 4, 8 and 16 bytes.
constexpr direct::TeamLimits factor_limits[] = {
    {300, 500, 1200, 2900, 6000, 20000, 25000, 100000},
    {200, 850, 2200, 5500, 6500, 30000, 35000, 250000},
    {300, 800, 2400, 5000, 10000, 40000, 45000, 250000}};
constexpr direct::TeamLimits solve_limits{300, 900, 1500, 3000, 6000, 12000, 30000, 100000};

/// Likewise, the orders from which a packed triangle does best with each of these teams.
constexpr int packed_teams[] = {32, 64, 96, 128, 256};
constexpr std::int64_t packed_orders[][5] = {
    {56, 72, 92, 112, 160}, {62, 62, 76, 96, 124}, {44, 58, 64, 64, 92}};
/// The shared memory of a large GPU's block, and of all its multiprocessors.
constexpr double block_bytes = 2.2e5;
constexpr double gpu_bytes = 3e7;

constexpr std::int64_t lapack_solve_order = 8;
constexpr std::int64_t lapack_factor_order = 3;

/// 0 where the squares are faster. They load sooner, so that is wherever they all fit at once.
int packed_lanes(const Problem& problem, const direct::Needs& needs) {
  const auto square = static_cast<double>(problem.rows * problem.rows * size_of(problem.dtype));
  const bool squares_fit =
      square <= block_bytes && square * static_cast<double>(problem.batch) <= gpu_bytes;
  if (squares_fit || static_cast<double>(needs.packed_bytes) > block_bytes) return 0;
  const auto& orders = packed_orders[size_of(problem.dtype) / 8];
  const auto reached = std::ranges::upper_bound(orders, problem.rows) - std::begin(orders);
  return reached > 0 ? packed_teams[reached - 1] : 0;
}

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  const direct::Needs needs = needs_of(problem);
  if (problem.operation == Operation::ldl_solve)
    return direct::tuning_for(problem, needs, platform, solve_limits);
  direct::Tuning tuning =
      direct::tuning_for(problem, needs, platform, factor_limits[size_of(problem.dtype) / 8]);
  // Tiles would reach far past the diagonal of so short a row.
  if (problem.rows <= std::int64_t{2} * needs.tile_width) tuning.storage = Storage::entries;
  if (const int lanes = packed_lanes(problem, needs); lanes > 0 && platform != Platform::cpu) {
    tuning.storage = Storage::packed;
    tuning.lanes = lanes;
  }
  return tuning;
}

bool lapack_is_faster(const Problem& problem) {
  if (problem.operation == Operation::ldl_solve) return problem.rows >= lapack_solve_order;
  return problem.rows >= lapack_factor_order;
}

}  // namespace shoal::ldl
