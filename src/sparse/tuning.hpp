// The sizes by which sparse products and conversions are cut up.
#pragma once

#include <cstddef>
#include <cstdint>

#include "operation/workspace.hpp"

namespace shoal::sparse {

/// Tests shrink these, so that small matrices reach every kernel.
struct Tuning {
  /// A matrix is *small*, and needs no workspace, if its values with one index each fit this, and
  /// so would 32 bits for each row or column.
  std::size_t small_bytes = max_workspace_free_bytes;
  int span = 256;  ///< the usual steps of the merge path in a tile
  /// Tiles grow up to this many times longer, while there are still enough to fill the GPU.
  int long_tiles = 6;
  std::int64_t filling_tiles = 8192;
  /// No row is split between tiles, which saves a launch, if none is likely to be long: the matrix
  /// has at most so many entries and columns, and its average row fits a tile.
  std::int64_t uncut_entries = 1 << 17;
  std::int64_t uncut_columns = 8192;
  int first_fan = 32;  ///< the runs that the first pass of a sort merges; the others take `fan`
  int fan = 4;
  int window = 1024;   ///< of a dense row, on a GPU
  int segment = 2048;  ///< the fewest entries of a dense matrix that one warp counts
};

}  // namespace shoal::sparse
