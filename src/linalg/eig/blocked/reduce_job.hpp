// The blocked route's Hessenberg reduction for a matrix that one thread block reduces faster.
#pragma once

#include <cstddef>

#include "linalg/blocked/job.hpp"
#include "platform/team_shape.hpp"

namespace shoal::eig {

/// Packs `h` and `tau` as gehrd does. The order is at most `rows` times a warp's width.
struct ReduceJob {
  static constexpr int rows = 8;  ///< of a column, that a lane holds

  /// The most that have registers enough for a few such columns.
  static SHOAL_INLINE constexpr int lanes(std::size_t entry_bytes) {
    return entry_bytes > 8 ? max_block_size / 2 : max_block_size;
  }

  blocked::Matrices h;
  blocked::Matrices tau;
  int entries;  ///< on chip
};

}  // namespace shoal::eig
