#include "linalg/eig/blocked/tuning.hpp"

#include <algorithm>
#include <bit>

#include "core/arena.hpp"
#include "linalg/eig/layout.hpp"

namespace shoal::eig {
namespace {

struct Windows {
  int window;
  int bulges;
  int steps;
};

// The fastest on an H100, up to this order and above it: see benchmarks/eig_tiers.cpp.
constexpr std::int64_t max_order_for_small_windows = 384;
constexpr Windows real_windows[] = {{24, 8, 32}, {40, 16, 48}};
constexpr Windows complex_windows[] = {{20, 16, 32}, {32, 24, 32}};

// The order from which the blocked route is faster, in the order of `Dtype`.
constexpr int gpu_orders[] = {200, 185, 175, 150};
constexpr int cpu_order = 129;

}  // namespace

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
  return problem.rows >=
         (platform == Platform::cpu ? cpu_order : gpu_orders[static_cast<int>(problem.dtype)]);
}

}  // namespace shoal::eig
