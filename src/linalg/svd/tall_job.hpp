// What svd hands to the kernel that factors a tall matrix by QR, and multiplies by its Q.
//
// A very tall matrix is cut into segments of rows that are factored in parallel. Their R factors,
// stacked, are a shorter matrix with the same singular values (TSQR; Demmel and others, 2012).
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/team_shape.hpp"
#include "shoal/types.hpp"

namespace shoal::svd {

enum class TallStage : std::uint8_t {
  reduce,     ///< factors `a` in the workspace, and writes `stack`
  expand,     ///< u = Q * stack, once that holds its own left vectors
  complete,   ///< factors `a`, a thin U, on chip, and adds the columns that its Q has beyond it
  normalize,  ///< sets the phases of `u`, which holds the caller's right vectors, and of `right`
  restore,    ///< undoes the scaling of the last R factor in `values`
};

/// Byte offsets from a segment's reflectors, which come first.
struct SegmentLayout {
  int stride = 0;  ///< of their columns and of a chunk's, in entries
  std::int64_t tau = 0;
  std::int64_t overlaps = 0;
  std::int64_t exponent = 0;  ///< an int: the segment's R is stored divided by 2^exponent
  std::int64_t bytes = 0;
};

struct TallJob {
  TallStage stage = TallStage::reduce;
  int rows = 0;
  int cols = 0;
  int segments = 1;
  SegmentLayout layout;

  /// Columns are taken a chunk at a time. If `staged`, the chunk is copied on chip.
  int chunk_columns = 0;
  bool staged = false;
  int first_column = 0;  ///< of `u`, that this stage writes
  int end_column = 0;
  int chunks = 1;  ///< teams for each segment

  Input a;
  Output stack;
  Output u;
  Output values;
  Output right;
  std::byte* workspace = nullptr;
  std::int64_t workspace_stride = 0;
  /// The exponent of the first segment of the level before, if there is one, and the step to the
  /// next.
  const std::byte* earlier_exponents = nullptr;
  std::int64_t earlier_step = 0;
};

}  // namespace shoal::svd
