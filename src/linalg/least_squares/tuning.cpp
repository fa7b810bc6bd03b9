#include "linalg/least_squares/tuning.hpp"

#include "linalg/blocked/tuning.hpp"
#include "linalg/eigh_svd/tuning.hpp"
#include "linalg/least_squares/by_qr/job.hpp"
#include "linalg/least_squares/by_qr/layout.hpp"
#include "operation/stages.hpp"

namespace shoal::least_squares {
namespace {

constexpr direct::TeamLimits team_limits{400, 900, 1900, 4600, 7500, 18000, 30000, 115000};
/// No device has room on chip for a larger triangle.
constexpr std::int64_t max_qr_order = 240;
/// From so many, LAPACK is faster on a CPU.
constexpr std::int64_t lapack_entries = 784;

/// From this order, many random matrices of a batch are in doubt, and the slowest of them counts.
bool is_often_in_doubt(const Problem& problem) {
  return problem.dtype == Dtype::float32 && problem.rows == problem.cols && problem.rows >= 32;
}

}  // namespace

direct::Tuning team_for(const Problem& problem, Platform platform, int rows, int segments) {
  Problem all_segments = problem;
  all_segments.batch *= segments;
  const direct::Needs needs{.lines = short_side(problem),
                            .length = rows,
                            .sides = problem.right_hand_sides,
                            .tile_width = tile_width(is_complex(problem.dtype))};
  direct::Tuning team = direct::tuning_for(all_segments, needs, platform, team_limits);
  if (is_often_in_doubt(problem)) team.lanes *= 2;
  team.lanes = std::min(team.lanes, 256);
  return team;
}

bool may_be_by_qr(const Problem& problem) {
  const std::int64_t order = short_side(problem);
  const bool may_defer = problem.rows >= problem.cols && !is_often_in_doubt(problem);
  return order > 0 && (order <= (may_defer ? max_qr_order : max_jacobi_order) || is_small(problem));
}

bool qr_is_faster(const Problem& problem, Device device) {
  // A blocked svd takes as long for the matrices that it could skip.
  Problem triangle = stage_of(problem, Operation::svd);
  triangle.rows = triangle.cols = short_side(problem);
  return may_be_by_qr(problem) && !eigh_svd::blocked_is_faster(triangle, device);
}

bool is_too_long_for_lapack_qr(const Problem& problem) {
  return is_single_precision(problem.dtype) && long_side(problem) > blocked::longest_column;
}

bool lapack_is_faster(const Problem& problem) {
  // The native route's segments beat the svd that such a matrix needs.
  if (is_too_long_for_lapack_qr(problem) && short_side(problem) <= 32) return false;
  // Jacobi's method is slow on a CPU, and so is the refinement that long sums need.
  return short_side(problem) >= 16 || long_side(problem) > longest_plain_sum ||
         (short_side(problem) >= 4 && problem.rows * problem.cols >= lapack_entries);
}

bool vendor_is_faster(const Problem& problem) {
  return short_side(problem) > max_jacobi_order && eigh_svd::vendor_svd_is_faster(problem);
}

}  // namespace shoal::least_squares
