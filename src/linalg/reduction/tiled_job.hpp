// A whole reduction by one block or a few for each matrix. They keep it in square tiles: as many as
// fit on chip, and the others in the workspace.
#pragma once

#include "linalg/blocked/job.hpp"
#include "linalg/reduction/form.hpp"

namespace shoal::reduction {

constexpr int tile_side(std::size_t entry_bytes) { return entry_bytes < 16 ? 32 : 16; }

/// Zeros pad the matrix at the top and left, so that its last column ends a tile, and then at the
/// bottom. A Hermitian matrix has only the tiles on and below the diagonal. Tile (i, j) belongs to
/// the block (i + j) mod `parts`.
struct TiledJob {
  static constexpr int vectors = 6;
  static constexpr int scalars = 64;
  static constexpr int max_parts = 8;
  static constexpr int ring = 16;  ///< the exchanges that the mailbox holds at a time

  Form form;
  blocked::Matrices a;
  blocked::Matrices tau_left;  ///< only for the bidiagonal form
  blocked::Matrices tau;
  blocked::Matrices spilled = {};  ///< a column for each block, with its tiles that are not on chip
  blocked::Matrices mailbox = {};  ///< zero at first, if there are several parts
  int down = 0;                    ///< tiles
  int across = 0;
  int on_chip = 0;  ///< tiles of a block
  int parts = 1;    ///< a power of two. With several, the launch is cooperative
  std::int64_t batch = 0;
  TeamShape shape = {};

  /// The tiles that are live while so many columns of them are left.
  [[nodiscard]] SHOAL_INLINE int tiles_in(int last) const {
    if (form == Form::hessenberg) return last * down;
    return form == Form::tridiagonal ? last * (last + 1) / 2 : last * (last + down - across);
  }

  /// The rows or columns of tiles in which a block has a share of one entry of a product.
  [[nodiscard]] SHOAL_INLINE int shares() const { return (down - 1) / parts + 1; }

  /// Those of a pass, which has two products for the Hessenberg form.
  [[nodiscard]] SHOAL_INLINE int all_shares() const {
    return (form == Form::hessenberg ? 2 : 1) * shares();
  }
};

}  // namespace shoal::reduction
