// Division by a pivot of any magnitude, as a scaling and a product with a reciprocal.
#pragma once

#include "core/exponent.hpp"
#include "platform/roots.hpp"

namespace shoal {

/// 1 / pivot is `inverse * scale`, where neither overflows.
template <class T>
struct Divisor {
  using R = Real<T>;

  R scale;
  T scaled;  ///< the pivot times the scale; zero for one that is infinite
  T inverse;

  SHOAL_DEVICE explicit Divisor(T pivot)
      : scale(unit_scale(abs_max(pivot))), scaled(pivot * scale), inverse(T{0}) {
    if constexpr (is_complex_v<T>) {
      inverse = conj(scaled) * reciprocal_of_normal(abs_squared(scaled));
    } else {
      inverse = pivot == 0 ? std::copysign(static_cast<R>(INFINITY), pivot)
                           : reciprocal_of_normal(scaled);
    }
    if (abs1(scaled) > Limits<R>::largest) inverse = scaled = T{0};
  }

  /// For a pivot whose square is a normal number.
  static SHOAL_DEVICE Divisor plain(T pivot) {
    if constexpr (is_complex_v<T>) {
      return {pivot, conj(pivot) * reciprocal_of_normal(abs_squared(pivot))};
    } else {
      return {pivot, reciprocal_of_normal(pivot)};
    }
  }

  /// x / pivot, for |x| <= |pivot|. One step of refinement makes it exactly 1 for the pivot itself,
  /// so that a repeated row cancels.
  [[nodiscard]] SHOAL_DEVICE T multiplier(T x) const {
    x = x * scale;
    const T estimate = x * inverse;
    return multiply_add(multiply_add(-estimate, scaled, x), inverse, estimate);
  }

 private:
  SHOAL_DEVICE Divisor(T pivot, T reciprocal) : scale(1), scaled(pivot), inverse(reciprocal) {}
};

}  // namespace shoal
