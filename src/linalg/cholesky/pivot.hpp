// The square root of a pivot of Cholesky, at any magnitude.
#pragma once

#include "core/exponent.hpp"
#include "platform/roots.hpp"

namespace shoal::cholesky {

template <class R>
SHOAL_DEVICE bool is_pivot(R pivot) {
  return pivot > 0 && pivot <= Limits<R>::largest;
}

/// 1 / sqrt(pivot).
template <class R>
SHOAL_DEVICE R inverse_root(R pivot) {
  constexpr int shift = Limits<R>::digits;  // twice this makes any subnormal number normal
  const R scale = pivot < Limits<R>::underflow_floor ? power_of_two<R>(shift) : R{1};
  return rsqrt_of_normal(pivot * scale * scale) * scale;
}

/// sqrt(pivot), by a Newton step from its `inverse_root`.
template <class R>
SHOAL_DEVICE R root_of(R pivot, R inverse) {
  const R root = pivot * inverse;
  return root + (pivot - root * root) * (inverse / 2);
}

}  // namespace shoal::cholesky
