// Left-looking factorizations on tensor cores, in one launch. A thread block keeps a *strip* of 16
// whole columns in its accumulators. It applies each earlier *step* of 8 columns as that is posted,
// and then factors and posts its own two.
//
// Blocks take the strips in the order in which they start, so none waits for one that cannot run.
#pragma once

#include "linalg/blocked/matrices.hpp"
#include "platform/team_shape.hpp"

namespace shoal::strips {

inline constexpr int side = 8;  ///< the columns of a step, and the rows of its tiles
inline constexpr int width = 2 * side;
inline constexpr int warp_lanes = 32;
inline constexpr int max_warps = max_block_size / warp_lanes;

/// A tile has a spare column, which also keeps neighbouring tiles in different banks.
inline constexpr int tile_entries = side * (side + 1);

/// A lane has 32 reals of the strip.
constexpr int warp_tiles(bool is_complex) { return is_complex ? 4 : 8; }

constexpr std::size_t wide_bytes(bool is_complex) { return is_complex ? 16 : 8; }

/// The stride of the rows of a step's weights on chip, padded to avoid bank conflicts.
inline constexpr int weights_stride = width + 4;

/// A warp's shared memory: two stages of so many tiles, and their barriers.
constexpr std::size_t stages_bytes(std::size_t entry_bytes, int tiles) {
  return 2 * (entry_bytes * tiles * tile_entries + sizeof(std::uint64_t));
}

/// The shared memory in which a block of QR adds up its warps' products. Making a step takes as
/// much as five warps do. No other method needs more.
constexpr std::size_t sums_bytes(bool is_complex, int warps) {
  return wide_bytes(is_complex) * larger(warps, 5) * side * width;
}

struct Job {
  blocked::Matrices from;  ///< what the strips start as; it may be `to`
  blocked::Matrices to;
  blocked::Matrices scalars;  ///< pivots, tau or infos
  /// For each step: the tiles of each warp in turn, and then a *head* for the method's own use.
  blocked::Matrices mail = {};
  /// Words that are zero at first. The first matrix's first gives out the turns. From each matrix's
  /// second on, they count its posted steps.
  blocked::Matrices counters = {};
  int steps = 0;
  int warps = 0;   ///< that cover the rows
  int blocks = 0;  ///< of each matrix
  int batch;
  int window = 0;  ///< the matrices that advance together
  TeamShape shape = {};
  unsigned zero = 0;  ///< which no compiler knows
};

}  // namespace shoal::strips
