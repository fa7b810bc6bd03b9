// The kernels behind linalg/reduction/panel.hpp. Vectors and factors are indexed as the matrix is.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::reduction {

using blocked::Matrices;

/// The most columns of a factor, and the most parts that a pass leaves of a product.
inline constexpr int max_pairs = 64;

/// A block of a matrix with aligned columns, to be multiplied by v a tile at a time.
struct Sheet {
  /// Tiles start a multiple of this into a column.
  static constexpr int line_bytes = 128;

  Matrices a;  ///< ends where the block does
  int first_row = 0;
  int first_col = 0;
  int down = 0;  ///< tiles
  int across = 0;
  Matrices dots = {};  ///< if wanted, the parts of a^H v: a column for each tile down
  Matrices sums = {};  ///< if wanted, the parts of a v: a column for each tile across
};

/// Where a reflector goes.
struct Destination {
  static constexpr int block_rows = 512;

  Matrices line;  ///< the row or column that it was made from gets it packed
  Matrices tau;
  Matrices whole[2];  ///< each that is there gets v, with its 1
  int first = 0;      ///< and with zeros from here to there
};

/// Makes the reflector I - tau v v^H of x, and multiplies the sheets by v. It has a block for each
/// tile of each sheet, and then those that store the reflector.
struct Pass {
  static constexpr int max_registers = 128;
  static constexpr int lanes = 128;
  /// A block reads so much of so many columns at once.
  static constexpr int band_bytes = 512;
  static constexpr int strip = 32;
  static constexpr int sheet_count = 3;

  Matrices x;
  Matrices squares;  ///< the parts of the sum of the squares of x after its head
  int head = 0;
  int height = 0;  ///< of a tile
  int width = 0;
  /// Only the lower triangle of the first sheet is read, and half of its diagonal.
  bool hermitian = false;
  /// Passes take turns in this, so that each starts with what the last left in the cache.
  bool upwards = false;
  Matrices overlaps = {};  ///< if wanted, the parts of v^H a v for the first sheet, as a row
  Sheet sheets[sheet_count] = {};
  Destination destination = {};

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// The product of v with a - F G^H, where F is the factor of this side, as a pass leaves it.
struct Product {
  Matrices terms;    ///< the `parts` of a v, and then F
  Matrices weights;  ///< the parts of G^H v
  int parts = 0;
  int first_row = 0;
  Matrices results[2] = {};  ///< each that is there gets the product times tau
};

/// Finishes a product, and with it brings the next line of the matrix up to date. A block takes
/// `block_rows` of it, a power of two.
struct Completion {
  static constexpr int max_registers = 80;
  static constexpr int lanes = 256;
  static constexpr int min_block_rows = 32;
  static constexpr int on_chip_entries = 2 * (lanes + 3 * max_pairs);

  /// A reflector on both sides has a second product, with blocks of its own unless it is the same.
  Product products[2] = {};
  Matrices tau = {};
  Matrices overlaps = {};  ///< only for both sides, and then v is the last column of F
  bool hermitian = false;
  int block_rows = 0;

  Matrices line = {};    ///< of a. What comes before the next head is final, and goes back here
  Matrices facing = {};  ///< the row of G that belongs to it
  int index = 0;         ///< of that row
  int head = 0;
  Matrices x = {};  ///< gets the rest of the line
  Matrices squares = {};

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// One step of the tridiagonal reduction without a panel. It applies the last reflector to both
/// triangles, and in the same reading multiplies them by the next. Each block takes some columns,
/// and works out the next reflector for itself.
struct Step {
  static constexpr int max_registers = 80;
  static constexpr int lanes = 256;
  static constexpr int min_sharers = 8;
  static constexpr int max_sharers = 32;
  static constexpr int vectors_on_chip = 3;

  Matrices a;
  Matrices tau;
  /// Two columns each, which the steps write in turn: a packed column, and a times its reflector.
  Matrices lines;
  Matrices products;
  int column = 0;
  bool is_first = false;
  int sharers = 0;  ///< the lanes for each column

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Copies out the diagonal, which it makes real, and what is just under it.
struct Bands {
  static constexpr int max_registers = 32;
  static constexpr int lanes = 128;

  Matrices a;
  Matrices diagonal;
  Matrices coupling;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::reduction
