#include "linalg/ldl/tuning.hpp"

#include "linalg/ldl/plan.hpp"

namespace shoal::ldl {
namespace {

/// For entries of 4, 8 and 16 bytes.
constexpr direct::TeamLimits factor_limits[] = {
    {300, 500, 1200, 2900, 6000, 20000, 25000, 100000},
    {200, 850, 2200, 5500, 6500, 22000, 25000, 250000},
    {300, 800, 2400, 5000, 10000, 40000, 45000, 250000}};
constexpr direct::TeamLimits solve_limits{300, 900, 1500, 3000, 6000, 12000, 30000, 100000};

constexpr std::int64_t lapack_solve_order = 8;
constexpr std::int64_t lapack_factor_order = 3;

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  const direct::Needs needs = needs_of(problem);
  if (problem.operation == Operation::ldl_solve)
    return direct::tuning_for(problem, needs, platform, solve_limits);
  direct::Tuning tuning =
      direct::tuning_for(problem, needs, platform, factor_limits[size_of(problem.dtype) / 8]);
  // Tiles would reach far past the diagonal of so short a row.
  if (problem.rows <= std::int64_t{2} * needs.tile_width) tuning.storage = Storage::entries;
  return tuning;
}

bool lapack_is_faster(const Problem& problem) {
  if (problem.operation == Operation::ldl_solve) return problem.rows >= lapack_solve_order;
  return problem.rows >= lapack_factor_order;
}

}  // namespace shoal::ldl
