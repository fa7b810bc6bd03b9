// The choice of teams for lstsq and pinv after their svd, and of a route and teams for qr_lstsq.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "linalg/direct/tuning.hpp"

namespace shoal::least_squares {

/// With fewer lanes than this in all, a GPU is not full and only latency counts.
inline constexpr std::int64_t few_lanes = 65536;

/// Every device has this much room on chip for one team.
inline constexpr int max_small_bytes = 60 * 1024;

/// How many times as long as wide a segment is: by choice, and at the least.
inline constexpr int usual_shrinkage = 4;
inline constexpr int least_shrinkage = 3;
inline constexpr int max_segment_rows = 1024;

/// A CPU thread's running sums down a longer column lose digits, which refinement wins back.
inline constexpr int longest_plain_sum = 512;

/// Above this order, the rotations for a matrix in doubt are slower than svd's own kernels. Those
/// need a workspace, so they serve only a problem that is not small.
inline constexpr int max_jacobi_order = 64;

/// Tests and benchmarks set these, so that small matrices reach every path.
struct QrTuning {
  std::optional<direct::Tuning> team = std::nullopt;
  int segment_rows = 0;  ///< if positive, longer lines are cut into segments of at most so many
  bool defers = false;   ///< svd's own kernels take a tall matrix in doubt, however small
};

inline std::int64_t short_side(const Problem& problem) {
  return std::min(problem.rows, problem.cols);
}

inline std::int64_t long_side(const Problem& problem) {
  return std::max(problem.rows, problem.cols);
}

/// For each of the `segments` of so many `rows`.
direct::Tuning team_for(const Problem& problem, Platform platform, int rows, int segments);

/// Whether some device may solve a problem by QR.
bool may_be_by_qr(const Problem& problem);

/// Whether this one should, if it has the room.
bool qr_is_faster(const Problem& problem, Device device);

/// Whether LAPACK's running sum down a column would lose digits.
bool is_too_long_for_lapack_qr(const Problem& problem);

/// These two are for qr_lstsq.
bool lapack_is_faster(const Problem& problem);
bool vendor_is_faster(const Problem& problem);

}  // namespace shoal::least_squares
