// The tile sizes and shared memory of team/tile_product.hpp, for plans.
#pragma once

#include <cstddef>

namespace shoal {

struct TileShape {
  static constexpr int rows = 64;

  int lanes;
  std::size_t entry_bytes;

  [[nodiscard]] constexpr int cols() const { return lanes / 4; }

  /// How much of the inner dimension is in shared memory at a time.
  [[nodiscard]] constexpr int depth() const {
    return static_cast<int>((lanes > 64 ? 128 : 64) / entry_bytes);
  }

  /// Each step of the inner dimension has a packet of padding for each operand.
  [[nodiscard]] constexpr std::size_t on_chip_bytes() const {
    return depth() * ((rows + cols()) * entry_bytes + 32);
  }
};

}  // namespace shoal
