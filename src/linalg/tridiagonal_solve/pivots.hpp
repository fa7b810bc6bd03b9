// What the partitioned solver records of its pivots.
#pragma once

#include <climits>

#include "core/compiler.hpp"

namespace shoal::tridiagonal_solve {

/// The smallest pivot and the first zero pivot that one lane has seen.
struct Pivots {
  static constexpr int no_zero = INT_MAX;

  unsigned least = 0x7f7fffff;  ///< as `leading_bits`: at first a huge finite size
  int first_zero = no_zero;     ///< the index of its unknown

  template <class Rotations>
  SHOAL_DEVICE void note(const Rotations& column, int unknown) {
    least = smaller(least, column.size());
    if (column.is_zero()) first_zero = smaller(first_zero, unknown);
  }
};

}  // namespace shoal::tridiagonal_solve
