#include "linalg/simd/tuning.hpp"

#include <algorithm>

#include "core/arena.hpp"
#include "linalg/lu/task.hpp"

namespace shoal::simd {
namespace {

// These keep a thread's scratch within a few megabytes, and mostly in its own cache.
constexpr std::int64_t max_order = 64;
constexpr std::int64_t max_entries = 8192;

// With one vector, to interleave a larger triangle in double precision takes longer than to solve
// with it in place.
constexpr std::int64_t max_order_of_substitution = 32;

// Beyond this, the LDL kernel for one matrix is as fast.
constexpr std::int64_t max_ldl_order = 32;

// A pack takes as long whether or not it is full, and stays on one thread. So it needs a matrix
// for so many rows, and never fewer than two, or three with right-hand sides.
constexpr std::int64_t order_for_each_matrix = 8;
constexpr std::int64_t order_for_each_iteration = 16;
constexpr std::int64_t least_tridiagonal_batch = 8;
// Up to this order the call itself takes most of the time, so a smaller batch gains nothing.
constexpr std::int64_t max_tiny_order = 8;
constexpr std::int64_t least_tiny_batch = 4;

// The scratch of all packs in flight stays well within the L1 cache.
constexpr int slots_in_flight = 256;
constexpr int max_packs_in_flight = 8;

constexpr std::int64_t chunk_nanoseconds = 20000;

bool eliminates(Family family) {
  return family == Family::cholesky || family == Family::lu || family == Family::tridiagonal ||
         family == Family::ldl_factor || family == Family::ldl_solve;
}

std::int64_t least_batch(Family family, std::int64_t order, std::int64_t sides) {
  if (family == Family::tridiagonal) return least_tridiagonal_batch;
  if (order <= max_tiny_order) return least_tiny_batch;
  const bool iterates = family == Family::eig || family == Family::eigh || family == Family::svd;
  return std::max(sides > 0 ? 3 : 2,
                  divide_up(order, iterates ? order_for_each_iteration : order_for_each_matrix));
}

/// The sides of what is stored of a matrix.
struct Extents {
  std::int64_t order;
  std::int64_t longer;

  Extents(const Problem& problem, Family family)
      : order(family == Family::tridiagonal ? 3 : std::min(problem.rows, problem.cols)),
        longer(std::max(problem.rows, problem.cols)) {}
};

}  // namespace

bool is_faster(const Problem& problem) {
  const std::optional<Family> family = family_of(problem);
  if (!family) return false;
  const auto [order, longer] = Extents(problem, *family);
  const std::int64_t sides = problem.right_hand_sides;
  const bool only_substitutes = *family == Family::lu && !lu::factors(problem) && sides == 1;
  const bool is_short = only_substitutes && !is_single_precision(problem.dtype);
  if (order > (is_short ? max_order_of_substitution : max_order)) return false;
  if (*family == Family::ldl_factor && order > max_ldl_order) return false;
  if (std::max(longer, sides) > max_entries) return false;
  const bool has_long_square = problem.options.full || problem.operation == Operation::polar;
  return longer * ((has_long_square ? longer : order) + sides) <= max_entries &&
         problem.batch >= least_batch(*family, order, sides);
}

int packs_in_flight(int slots) {
  return std::clamp(slots_in_flight / slots, 1, max_packs_in_flight);
}

std::int64_t packs_in_a_chunk(const Problem& problem, Family family) {
  const auto [order, longer] = Extents(problem, family);
  const std::int64_t entries = longer * (order + problem.right_hand_sides);
  const std::int64_t nanoseconds = (50 + entries * (8 + order) / 2) * (eliminates(family) ? 1 : 4);
  return std::max<std::int64_t>(chunk_nanoseconds / nanoseconds, 1);
}

}  // namespace shoal::simd
