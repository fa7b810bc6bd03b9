// A block column of a large Cholesky factor in one launch, for a GPU that would otherwise idle.
#pragma once

#include "linalg/blocked/job.hpp"
#include "team/packets.hpp"

namespace shoal::cholesky {

/// Each part factors the first diagonal block (leaf) of `a` redundantly, and solves for its own
/// share of the rows below. It writes only those, since other parts may still be reading the leaf.
///
/// With `leaf_info`, each part instead factors one of the diagonal blocks, and writes it.
struct FusedPanel {
  static constexpr int max_registers = 128;
  static constexpr int tile_width = 4;
  static constexpr int group = 32;  ///< the lanes that have one tile of columns
  static constexpr int rows_per_lane = 3;
  static constexpr int rows = group * rows_per_lane;  ///< of a part, with the leaf's
  static constexpr int min_width = 8;                 ///< which fills the widest warp
  static constexpr int max_width = 64;

  blocked::Matrices a;
  int width;                          ///< of a leaf: a power of two
  std::int32_t* leaf_info = nullptr;  ///< as for `ReportFailure`
  std::int64_t batch = 0;

  /// The stride of the rows in shared memory, padded to avoid bank conflicts.
  static SHOAL_INLINE int stride(std::size_t entry_bytes, int width) {
    return width + static_cast<int>(packet_bytes / entry_bytes);
  }

  /// Shared memory holds the rows, and then the tile's diagonal block that is factored next.
  static blocked::Blocks blocks(Dtype dtype, int width, int parts) {
    const std::size_t entries = rows * stride(size_of(dtype), width) + tile_width * tile_width;
    return {parts, width / tile_width * group, entries * size_of(dtype)};
  }

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::cholesky
