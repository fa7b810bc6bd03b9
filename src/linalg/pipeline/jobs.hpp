// LU and QR of a wide panel in one launch. A block keeps a *chunk* of a few whole columns in its
// registers. It applies each earlier column's step as that is posted, and then posts its own.
//
// Blocks take the chunks in the order in which they start, so none waits for one that cannot run.
#pragma once

#include "linalg/blocked/matrices.hpp"
#include "platform/team_shape.hpp"

namespace shoal::pipeline {

/// A lane has 4 or 8 rows of its chunk, in at most 64 registers.
constexpr int chunk_width(int lane_rows, std::size_t entry_bytes) {
  return smaller(256 / (lane_rows * static_cast<int>(entry_bytes)), 8);
}

inline constexpr int max_warps = max_block_size / 32;
inline constexpr int on_chip_bytes = 8192;

/// What LU's search for a pivot takes of those.
constexpr std::size_t offers_bytes(std::size_t entry_bytes) {
  return (8 * entry_bytes + 16) * 2 * max_warps;
}

struct Panel {
  blocked::Matrices a;      ///< it has no more columns than rows
  blocked::Matrices steps;  ///< gets the 0-based pivots, or tau
  /// Zero at first. In cells of 16 bytes: one for the tickets, one for each column's step, and then
  /// the finished columns and one more.
  blocked::Matrices mail;
  std::int64_t batch;
  int lane_rows;
  int chunks;
  TeamShape shape;
};

struct LuJob : Panel {};
struct QrJob : Panel {};

}  // namespace shoal::pipeline
