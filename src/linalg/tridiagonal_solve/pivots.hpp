// What the partitioned solver records of its pivots.
#pragma once

#include <climits>

#include "core/scalar.hpp"

namespace shoal::tridiagonal_solve {

/// What one lane has seen.
template <class R>
struct Pivots {
  static constexpr int no_zero = INT_MAX;

  R least = Limits<R>::largest;
  int first_zero = no_zero;  ///< the unknown

  SHOAL_DEVICE void note(R pivot, int unknown) {
    least = pivot >= least ? least : pivot;
    if (pivot == 0) first_zero = smaller(first_zero, unknown);
  }
};

}  // namespace shoal::tridiagonal_solve
