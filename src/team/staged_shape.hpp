// The tile and the shared memory of team/staged_product.hpp, for plans.
#pragma once

#include <cstddef>

#include "core/compiler.hpp"

namespace shoal {

/// A lane sums 32 reals, so the largest tile takes 256 lanes.
struct StagedShape {
  int reals;  ///< in an entry
  int entry_bytes;

  [[nodiscard]] constexpr int lane_rows() const { return reals < 4 ? 4 : 2; }
  [[nodiscard]] constexpr int lane_cols() const { return reals == 1 ? 8 : 4; }
  [[nodiscard]] constexpr int rows() const { return reals == 1 ? 128 : 64; }
  [[nodiscard]] constexpr int cols() const { return reals < 4 ? 64 : 32; }

  /// How much of the inner dimension is on chip at a time.
  [[nodiscard]] constexpr int depth() const {
    if (entry_bytes < 16) return 128 / entry_bytes;
    return entry_bytes == 16 ? 12 : 8;
  }

  // With these strides a warp's fragments are in different banks.
  [[nodiscard]] constexpr int rows_stride() const {
    return rows() + (entry_bytes < 16 ? 32 / entry_bytes : 2);
  }
  [[nodiscard]] constexpr int depth_stride() const {
    return entry_bytes < 32 ? depth() | 4 : depth() + 1;
  }

  /// The entries of the left operand's chunk, in either layout, and then of both chunks.
  [[nodiscard]] constexpr int left_entries() const {
    return larger(rows() * depth_stride(), depth() * rows_stride());
  }
  [[nodiscard]] constexpr int entries() const { return left_entries() + cols() * depth_stride(); }

  [[nodiscard]] constexpr std::size_t on_chip_bytes() const {
    return std::size_t{2} * entries() * entry_bytes;
  }
};

}  // namespace shoal
