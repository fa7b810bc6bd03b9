#include "linalg/eig/blocked/tuning.hpp"

#include <algorithm>
#include <bit>

#include "core/arena.hpp"
#include "linalg/eig/layout.hpp"

namespace shoal::eig {
namespace {

/// Serves the orders above the row before it, up to its own.
struct Windows {
  std::int64_t max_order;
  int window;
  int bulges;
  int steps;
};

// The fastest on an H100: see benchmarks/eig_tiers.cpp.
constexpr Windows real_windows[] = {{384, 24, 8, 32}, {max_short_side, 40, 16, 48}};
constexpr Windows complex_windows[] = {{384, 20, 16, 32}, {max_short_side, 32, 24, 32}};

// The order from which the blocked route is faster, in the order of `Dtype`.
constexpr int gpu_orders[] = {200, 185, 175, 150};
constexpr int cpu_order = 129;

}  // namespace

MultishiftTuning multishift_tuning(const Problem& problem, int processors) {
  const std::int64_t n = problem.rows;
  const Windows* row = is_complex(problem.dtype) ? complex_windows : real_windows;
  while (row->max_order < n) ++row;
  MultishiftTuning tuning{
      .window = row->window, .enough = row->window / 2, .bulges = row->bulges, .steps = row->steps};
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
  return problem.rows >=
         (platform == Platform::cpu ? cpu_order : gpu_orders[static_cast<int>(problem.dtype)]);
}

}  // namespace shoal::eig
