#include "linalg/eig/tuning.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "core/arena.hpp"
#include "core/dispatch.hpp"
#include "linalg/eig/layout.hpp"
#include "linalg/vendor/crossovers.hpp"

namespace shoal::eig {
namespace {

using enum Residence;

/// Serves the orders above the row before it, up to its own.
struct Rule {
  std::int64_t max_order;
  int lanes;
  Residence residence;
};

// The fastest tiers on an H100, by the bytes of an entry: see benchmarks/eig_tiers.cpp. A device
// with less shared memory gets wider teams, or less of the matrix on chip.
// clang-format off
constexpr Rule vectors_4[] = {
    {4, 1, registers}, {7, 1, on_chip}, {11, 2, on_chip}, {15, 4, on_chip}, {26, 8, on_chip},
    {42, 16, on_chip}, {50, 32, on_chip}, {84, 96, on_chip}, {128, 160, on_chip}};
constexpr Rule vectors_8[] = {
    {4, 1, registers}, {7, 1, on_chip}, {10, 2, on_chip}, {14, 4, on_chip}, {24, 8, on_chip},
    {32, 16, on_chip}, {44, 32, on_chip}, {77, 96, on_chip}, {96, 160, hessenberg_on_chip}};
constexpr Rule vectors_16[] = {
    {4, 1, registers}, {6, 1, on_chip}, {12, 4, on_chip}, {19, 8, on_chip}, {25, 16, on_chip},
    {36, 32, on_chip}, {44, 96, on_chip}, {76, 96, hessenberg_on_chip}, {117, 160, hessenberg_on_chip}};

constexpr Rule values_4[] = {
    {4, 1, registers}, {10, 1, on_chip}, {12, 2, on_chip}, {20, 4, on_chip}, {30, 8, on_chip},
    {40, 16, on_chip}, {60, 32, on_chip}, {94, 96, on_chip}, {128, 160, on_chip}};
constexpr Rule values_8[] = {
    {4, 1, registers}, {9, 1, on_chip}, {15, 4, on_chip}, {26, 8, on_chip}, {36, 16, on_chip},
    {58, 32, on_chip}, {90, 96, on_chip}, {116, 160, on_chip}};
constexpr Rule values_16[] = {
    {4, 1, registers}, {8, 1, on_chip}, {14, 4, on_chip}, {24, 8, on_chip}, {30, 16, on_chip},
    {46, 32, on_chip}, {58, 96, on_chip}, {90, 96, hessenberg_on_chip}, {117, 160, hessenberg_on_chip}};

constexpr Rule reduction[] = {
    {3, 1, registers}, {4, 2, on_chip}, {13, 4, on_chip}, {19, 8, on_chip}, {28, 16, on_chip},
    {44, 32, on_chip}, {64, 64, on_chip}, {96, 96, on_chip}, {160, 160, on_chip}, {240, 288, on_chip}};

constexpr Rule large[] = {{256, 288, hessenberg_on_chip}, {max_short_side, 512, hessenberg_on_chip}};

// clang-format on

std::span<const Rule> tiers_for(const Problem& problem) {
  using Tiers = std::span<const Rule>;
  static constexpr Tiers table[2][3] = {{values_4, values_8, values_16},
                                        {vectors_4, vectors_8, vectors_16}};
  Tiers tiers = table[needs_vectors(problem) ? 1 : 0][size_of(problem.dtype) / 8];
  if (problem.operation == Operation::hessenberg) tiers = reduction;
  return problem.rows <= tiers.back().max_order ? tiers : large;
}

// The order from which LAPACK beats the native route on a CPU: see
// `shoal bench --device cpu --backend native --peers lapack`.
constexpr PerScalar<int> lapack_eig{22, 22, 48, 36};
constexpr PerScalar<int> lapack_eigvals{32, 36, 64, 64};
constexpr PerScalar<int> lapack_schur{20, 20, 48, 40};
constexpr PerScalar<int> lapack_hessenberg{24, 24, 14, 14};

struct Windows {
  int window;
  int bulges;
  int steps;
};

// The fastest on an H100, up to this order and above it: see benchmarks/eig_tiers.cpp.
constexpr std::int64_t max_order_for_small_windows = 384;
constexpr Windows real_windows[] = {{24, 8, 32}, {40, 16, 48}};
constexpr Windows complex_windows[] = {{20, 16, 32}, {32, 24, 32}};

// The order from which the blocked route is faster.
constexpr PerScalar<int> gpu_orders{200, 185, 175, 150};
constexpr int cpu_order = 129;

}  // namespace

Tuning tuning_for(const Problem& problem) {
  const Rule tier =
      *std::ranges::lower_bound(tiers_for(problem), problem.rows, {}, &Rule::max_order);
  return {.lanes = tier.lanes, .residence = tier.residence};
}

MultishiftTuning multishift_tuning(const Problem& problem, int processors) {
  const std::int64_t n = problem.rows;
  const auto& windows = is_complex(problem.dtype) ? complex_windows : real_windows;
  const auto [window, bulges, steps] = windows[n > max_order_for_small_windows ? 1 : 0];
  MultishiftTuning tuning{.window = window, .enough = window / 2, .bulges = bulges, .steps = steps};
  if (problem.dtype == Dtype::complex128) tuning.vector_rows = 48;

  const int parts = divide_up(needs_vectors(problem) ? 2 * n : n, tuning.lines);
  const std::int64_t idle = processors / std::max<std::int64_t>(problem.batch, 1);
  tuning.blocks = static_cast<int>(std::clamp<std::int64_t>(idle, 1, std::max(parts, 1)));
  // Wider blocks of reflectors would take more workspace than the matrix does.
  tuning.reduction.reflectors = static_cast<int>(std::clamp<std::uint64_t>(
      std::bit_floor<std::uint64_t>(n / 4), 1, tuning.reduction.reflectors));
  return tuning;
}

bool multishift_is_faster(const Problem& problem, Platform platform) {
  return problem.rows >= (platform == Platform::cpu ? cpu_order : gpu_orders[problem.dtype]);
}

bool lapack_is_faster(const Problem& problem) {
  PerScalar<int> from = needs_vectors(problem) ? lapack_eig : lapack_eigvals;
  if (problem.operation == Operation::schur) from = lapack_schur;
  if (problem.operation == Operation::hessenberg) from = lapack_hessenberg;
  return problem.rows >= from[problem.dtype];
}

bool vendor_is_faster(const Problem& problem) {
  return !problem.options.left && vendor::wins(problem, vendor::Work::eig);
}

}  // namespace shoal::eig
