// Safe scaling, as in lascl: by a power of two, in two steps, so that no factor overflows.
#pragma once

#include "core/exponent.hpp"

namespace shoal {

/// Multiplies by 2^-exponent, which brings `size` near 1. For a subnormal size that factor is not
/// representable, so it is `first * second`.
template <class R>
struct SafeScaling {
  int exponent;
  R first;
  R second;

  SHOAL_DEVICE explicit SafeScaling(R size)
      : exponent(exponent_of(size) + exponent_of(size * unit_scale(size))),
        first(unit_scale(size)),
        second(unit_scale(size * first)) {}

  template <class T>
  SHOAL_DEVICE T operator()(T x) const {
    return x * first * second;
  }

  [[nodiscard]] SHOAL_DEVICE R undo(R lifted) const {
    return lifted * unit_scale(second) * unit_scale(first);
  }
};

}  // namespace shoal
