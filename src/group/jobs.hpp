// The copies between separate arrays and one *stack*: a row-major batch that holds them all, each
// matrix in the top left corner of its *slot*.
#pragma once

#include <cstdint>

#include "platform/team_shape.hpp"
#include "shoal/types.hpp"

namespace shoal::group {

/// What goes on the diagonal that starts below and to the right of a matrix. The rest is zero.
enum class Fill : std::uint8_t {
  zeros,
  ones,
  peak,        ///< its largest entry, or 1 if that is zero or infinite
  lower_peak,  ///< that of one triangle, of whose diagonal only the real parts count
  upper_peak,
  pivots,  ///< for a vector of LU's: one that is out of range stays so, and the new ones are too
  ldl_pivots,  ///< for LDL's: one that is out of range stays so, and the new ones swap nothing
};

/// Which entries of a slot are a matrix's results.
enum class Take : std::uint8_t {
  corner,
  pivots,        ///< the corner, kept in range even where NaN has spread to the padding
  kept_rows,     ///< the rows that a SiftJob has listed
  kept_columns,  ///< the columns
};

/// One array, whose matrices are in the slots from `first` on.
struct Piece {
  void* data;
  std::int32_t batch_stride;
  std::int32_t row_stride;
  std::int32_t col_stride;
  std::int32_t first;
  std::int32_t rows;
  std::int32_t cols;
};

struct Extent {
  std::int32_t rows;
  std::int32_t cols;
};

/// The table travels in a launch's arguments, which a graph records and which hold 4 KB.
struct Transfer {
  static constexpr int max_pieces = 120;

  void* stack = nullptr;
  int rows = 0;  ///< of a slot
  int cols = 0;
  int end = 0;   ///< the slot after the last piece's
  int band = 0;  ///< the rows that one team copies
  int count = 0;
  TeamShape shape;
  Piece pieces[max_pieces] = {};
};

struct GatherJob : Transfer {
  Fill fill = Fill::zeros;
  Extent* extents = nullptr;  ///< if not null, gets the size of each slot's matrix
};

struct ScatterJob : Transfer {
  Take take = Take::corner;
  const std::int32_t* kept = nullptr;
  int kept_stride = 0;
};

/// Lists in `kept` the places of each slot's values that are not the padding's.
struct SiftJob {
  Input a;        ///< the stacked input
  Input b;        ///< a generalized problem's second one, or null
  Input values;   ///< sorted
  Input vectors;  ///< columns; null if there are none
  int rows = 0;
  int count = 0;  ///< of a slot's values
  std::int64_t slots = 0;
  const Extent* extents = nullptr;
  std::int32_t* kept = nullptr;
  TeamShape shape;
};

}  // namespace shoal::group
