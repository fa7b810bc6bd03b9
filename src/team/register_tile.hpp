// The shape of one lane's part of a RegisterMatrix, and the grid of lanes that holds a matrix.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/team_shape.hpp"
#include "team/packets.hpp"

namespace shoal {

struct RegisterTile {
  int rows = 0;
  int cols = 0;             ///< `rows` times a power of two
  int registers = 128;      ///< the most that its kernel may have
  bool staged = true;       ///< whether the matrix passes through shared memory
  int below = 0;            ///< further rows, for a tall matrix
  bool whole_rows = false;  ///< its grid has only one lane along a row

  /// A grid has this many times more lanes down a column than along a row.
  [[nodiscard]] constexpr int ratio() const { return cols / rows; }
  [[nodiscard]] constexpr int lanes(int col_lanes) const { return ratio() * col_lanes * col_lanes; }
  [[nodiscard]] constexpr int rows_below(int col_lanes) const {
    return below * ratio() * col_lanes;
  }

  /// A column stays in one warp, and a grid in one block.
  [[nodiscard]] constexpr int most_row_lanes() const { return ratio() == 1 ? 16 : 32; }

  /// The lanes along a row of the smallest grid that holds order n, with `more` rows, and has at
  /// least `fewest`, or 0 if a block cannot have that grid.
  [[nodiscard]] constexpr int col_lanes(int n, int fewest, std::int64_t more = 0) const {
    constexpr int block_registers = 1 << 16;
    if (whole_rows) return n <= cols && more == 0 ? 1 : 0;
    for (int count = 1; rows > 0 && ratio() * count <= most_row_lanes(); count *= 2) {
      if (lanes(count) > max_block_size || lanes(count) * registers > block_registers) break;
      if (count * cols >= n && lanes(count) >= fewest && rows_below(count) >= more) return count;
    }
    return 0;
  }

  /// The bytes of a Relay for a column of a grid, and for a row.
  [[nodiscard]] constexpr int column_bytes(int col_lanes, std::size_t entry_bytes) const {
    return ratio() * col_lanes * whole_packets(rows * entry_bytes);
  }
  [[nodiscard]] constexpr int row_bytes(int col_lanes, std::size_t entry_bytes) const {
    return col_lanes * whole_packets(cols * entry_bytes);
  }

 private:
  static constexpr int whole_packets(std::size_t bytes) {
    return static_cast<int>((bytes + packet_bytes - 1) / packet_bytes * packet_bytes);
  }
};

/// The tiles that an operation has kernels for, with entries of some size. Some may be empty.
using RegisterTiles = std::array<RegisterTile, 6>;

/// The orders from `first` to `last`, `step` apart, do best in the tile of that index. In a list
/// of orders that have none, it is left out.
struct TileRange {
  int first;
  int last;
  int tile = 0;
  int step = 1;
};

/// The index of the tile for order n, or -1 if it has none.
constexpr int tile_for(std::span<const TileRange> ranges, std::int64_t n) {
  for (const TileRange& range : ranges) {
    if (n >= range.first && n <= range.last && (n - range.first) % range.step == 0)
      return range.tile;
  }
  return -1;
}

}  // namespace shoal
