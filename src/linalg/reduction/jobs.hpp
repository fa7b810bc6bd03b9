// The kernels behind linalg/reduction/panel.hpp. Vectors and factors are indexed as the matrix is.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::reduction {

using blocked::Matrices;

/// The most columns of a factor, and the most partial sums that a pass leaves for one entry.
inline constexpr int max_pairs = 64;

/// A submatrix with aligned columns, to be multiplied by v a tile at a time.
struct Submatrix {
  /// A cache line. Tiles start at a multiple of it within a column.
  static constexpr int line_bytes = 128;

  Matrices a;  ///< from (0, 0) to the submatrix's last row and column
  int first_row = 0;
  int first_col = 0;
  int down = 0;  ///< tiles
  int across = 0;
  Matrices dots = {};  ///< optional: partial sums of a^H v, a column for each tile down
  Matrices sums = {};  ///< optional: partial sums of a v, a column for each tile across
};

/// Where a reflector goes.
struct Destination {
  static constexpr int block_rows = 512;

  Matrices line;  ///< the row or column that it was made from: gets beta and the rest of v
  Matrices tau;
  Matrices whole[2];  ///< optional: each gets v with its leading 1
  int first = 0;      ///< and zeros from this row to that 1
};

/// Makes the reflector I - tau v v^H of x (larfg), and multiplies the submatrices by v (gemv,
/// hemv). It has a thread block for each tile of each submatrix, and then some that store the
/// reflector.
struct Pass {
  static constexpr int max_registers = 128;
  static constexpr int lanes = 128;
  /// A thread block reads `band_bytes` of each of `strip` columns at once.
  static constexpr int band_bytes = 512;
  static constexpr int strip = 32;
  static constexpr int submatrix_count = 3;

  Matrices x;
  Matrices squares;  ///< partial sums of the squares of x after its head
  int head = 0;
  int height = 0;  ///< of a tile
  int width = 0;
  /// Only the lower triangle of the first submatrix is read, and half of its diagonal.
  bool hermitian = false;
  /// Alternates from pass to pass, so that each starts with what the last left in the cache.
  bool upwards = false;
  Matrices overlaps = {};  ///< optional: a row of partial sums of v^H a v, for the first one
  Submatrix submatrices[submatrix_count] = {};
  Destination destination = {};

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// The terms of (a - F G^H) v as a pass leaves them, where F is the factor of this side.
struct PartialProduct {
  Matrices terms;    ///< the `parts` partial sums of a v, and then F
  Matrices weights;  ///< the partial sums of G^H v
  int parts = 0;
  int first_row = 0;
  Matrices results[2] = {};  ///< optional: each gets the product times tau
};

/// Adds up a product, and with it applies the panel's updates to the next row or column of the
/// matrix. A thread block takes `block_rows` of that, a power of two.
struct Completion {
  static constexpr int max_registers = 80;
  static constexpr int lanes = 256;
  static constexpr int min_block_rows = 32;
  static constexpr int on_chip_entries = 2 * (lanes + 3 * max_pairs);

  /// A reflector on both sides has a second product, with blocks of its own unless it is the same.
  PartialProduct products[2] = {};
  Matrices tau = {};
  Matrices overlaps = {};  ///< only for both sides, and then v is the last column of F
  bool hermitian = false;
  int block_rows = 0;

  Matrices line = {};    ///< of a. Its entries before `head` are final, and are stored here
  Matrices facing = {};  ///< the row of G that updates that line
  int index = 0;         ///< of that row
  int head = 0;
  Matrices x = {};  ///< gets the rest of the line
  Matrices squares = {};

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Copies out the diagonal, which it also makes real in `a`, and the subdiagonal.
struct CopyDiagonals {
  static constexpr int max_registers = 32;
  static constexpr int lanes = 128;

  Matrices a;
  Matrices diagonal;
  Matrices subdiagonal;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::reduction
