// The equilibration of team/equilibration.hpp, for a large matrix.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::lu {

/// Scales the rows of a row-major `a`, with a warp for each, and flags those with extreme entries.
/// Or scales the `columns`, with a lane for each, if any row was flagged.
struct ScaleLines {
  static constexpr int max_registers = 64;
  static constexpr int rows_of_a_part = 4;
  static constexpr int cols_of_a_part = 128;

  blocked::Matrices source;  ///< whose rows are copied to `a` on the way, unless it is empty
  blocked::Matrices a;
  blocked::Matrices shifts;  ///< int32: a column of Shifts, and one of the rows' flags
  bool columns;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// `unscale_factors`, on a block for each matrix that was scaled.
struct UnscaleFactors {
  static constexpr int max_registers = 64;

  blocked::Matrices lu;
  blocked::Matrices pivots;
  blocked::Matrices shifts;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// A thread block for each strip of right-hand sides. It copies b to x with scaling or, if it
/// `restores`, undoes the scaling in x.
struct ScaleSides {
  static constexpr int max_registers = 64;
  static constexpr int strip = 8;
  static constexpr int lanes = 256;

  blocked::Matrices b;  ///< empty for the identity
  blocked::Matrices x;
  blocked::Matrices shifts;       ///< the matrix's, if it has any
  blocked::Matrices side_shifts;  ///< int32
  bool restores = false;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::lu
