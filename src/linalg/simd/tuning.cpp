#include "linalg/simd/tuning.hpp"

#include <algorithm>

#include "linalg/lu/task.hpp"

namespace shoal::simd {
namespace {

// These keep a thread's scratch within a few megabytes, and mostly in its own cache.
constexpr std::int64_t max_order = 64;
constexpr std::int64_t max_entries = 8192;

// With one vector, to interleave a larger triangle takes longer than to solve with it in place.
constexpr std::int64_t max_order_of_substitution = 32;

// A pack takes as long whether or not it is full, and stays on one thread.
constexpr std::int64_t least_batch = 4;
constexpr std::int64_t least_batch_of_eliminations = 8;
constexpr std::int64_t order_for_each_matrix = 4;

constexpr std::int64_t chunk_nanoseconds = 20000;

bool eliminates(Family family) { return family == Family::cholesky || family == Family::lu; }

}  // namespace

bool is_faster(const Problem& problem) {
  const std::optional<Family> family = family_of(problem);
  const auto [order, longer] = std::minmax(problem.rows, problem.cols);
  if (!family || order > max_order || std::max(longer, problem.right_hand_sides) > max_entries)
    return false;
  if (*family == Family::lu && !lu::factors(problem) && problem.right_hand_sides == 1 &&
      order > max_order_of_substitution)
    return false;
  const bool has_long_square = problem.options.full || problem.operation == Operation::polar;
  const std::int64_t lines = (has_long_square ? longer : order) + problem.right_hand_sides;
  const std::int64_t least = eliminates(*family) ? least_batch_of_eliminations : least_batch;
  return longer * lines <= max_entries &&
         problem.batch >= std::max(least, order / order_for_each_matrix);
}

std::int64_t packs_in_a_chunk(const Problem& problem, Family family) {
  const std::int64_t entries = problem.rows * (problem.cols + problem.right_hand_sides);
  const std::int64_t of_elimination = 50 + entries * (8 + std::min(problem.rows, problem.cols)) / 2;
  return std::max<std::int64_t>(chunk_nanoseconds / of_elimination / (eliminates(family) ? 1 : 4),
                                1);
}

}  // namespace shoal::simd
