// The tiers of Cholesky, LU, QR and their solves.
#pragma once

#include <cstdint>

namespace shoal {

/// How a matrix is kept while a team works on it.
enum class Storage : std::uint8_t {
  fixed,      ///< one lane, with unrolled loops; square matrices of order 2 to 4
  entries,    ///< on chip with no padding, and read an entry at a time
  tiles,      ///< on chip, and read a tile of a few entries at a time
  spilled,    ///< the same, with what does not fit on chip in the workspace
  packed,     ///< as tiles, with only a lower triangle; for a team of whole warps
  registers,  ///< as tiles, but factored in the registers of a grid of lanes
};

}  // namespace shoal
