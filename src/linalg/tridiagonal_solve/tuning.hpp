// How a tridiagonal system is cut into parts and tiles.
#pragma once

#include <cstddef>

#include "operation/workspace.hpp"

namespace shoal::tridiagonal_solve {

/// Tests shrink these, so that short systems reach every kernel.
struct Tuning {
  int serial_rows = 16;  ///< one lane solves a system up to this long
  int part_rows = 17;    ///< the rows for each lane in a longer one
  /// A system whose diagonals, one right-hand side and solution fit this is one tile.
  std::size_t whole_bytes = max_workspace_free_bytes;
  int tile_parts = 16;
  int run = 64;  ///< the links that one team merges: a power of two
};

}  // namespace shoal::tridiagonal_solve
