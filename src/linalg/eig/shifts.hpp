// The shifts of a QR sweep over rows lo to hi, and the column that starts its bulge.
#pragma once

#include "linalg/eig/two_by_two.hpp"

namespace shoal::eig {

/// After each run of this many sweeps that split nothing off, one sweep takes an ad hoc shift from
/// the bottom and the top of the block in turn, to break cycles.
inline constexpr int exceptional_period = 10;

template <class View>
SHOAL_DEVICE auto exceptional_shift(const View& h, int lo, int hi, int stalled) {
  using T = typename View::Scalar;
  using R = Real<T>;
  const bool from_top = stalled / exceptional_period % 2 == 1;
  const int k = from_top ? lo : hi - 1;
  R size = abs1(h(k + 1, k));
  if constexpr (!is_complex_v<T>) size += from_top ? abs1(h(k + 2, k + 1)) : abs1(h(k, k - 1));
  const T corner = from_top ? h(lo, lo) : h(hi, hi);
  return Complex<R>{real(corner) + R{0.75} * size, imag(corner) + R{0.66} * size};
}

/// The eigenvalue of the trailing 2x2 block that is nearer to its last entry.
template <class View>
SHOAL_DEVICE auto wilkinson_shift(const View& h, int hi) {
  using T = typename View::Scalar;
  using R = Real<T>;
  const T last = h(hi, hi);
  const Discriminant<T> roots(h(hi - 1, hi - 1), h(hi - 1, hi), real(h(hi, hi - 1)), last);
  T root;
  if constexpr (is_complex_v<T>) {
    const T value = roots.value;
    const R sum = larger(R{0.5} * (quick_sqrt(abs_squared(value)) + std::fabs(value.re)),
                         +Limits<R>::smallest);
    const R over_large = rsqrt_of_normal(sum);
    const R large = sum * over_large;
    const R small = R{0.5} * value.im * over_large;
    root = value.re >= 0 ? T{large, small} : T{small, large};
  } else {
    root = quick_sqrt(std::fabs(roots.value));
    if (roots.value < 0) return Complex<R>{last + roots.p * roots.unit(), root * roots.unit()};
  }
  const T sum = real(conj(roots.p) * root) >= 0 ? roots.p + root : roots.p - root;
  const R over_square = reciprocal_of_normal(larger(abs_squared(sum), +Limits<R>::smallest));
  const T shift = last - (roots.product * conj(sum)) * over_square * roots.unit();
  return Complex<R>{real(shift), imag(shift)};
}

/// A multiple of the first column of H - shift, or for real H of (H - shift)(H - conj(shift)).
template <class View, class T, int N>
SHOAL_DEVICE void first_bulge_column(const View& h, int lo, int hi, int stalled, T (&x)[N]) {
  using R = Real<T>;
  const Complex<R> shift = stalled > 0 && stalled % exceptional_period == 0
                               ? exceptional_shift(h, lo, hi, stalled)
                               : wilkinson_shift(h, hi);
  if constexpr (is_complex_v<T>) {
    x[0] = h(lo, lo) - shift;
    x[1] = h(lo + 1, lo);
  } else {
    const R gap = h(lo, lo) - shift.re;
    const R scale = unit_scale(std::fabs(gap) + std::fabs(shift.im) + std::fabs(h(lo + 1, lo))) / 2;
    const R below = h(lo + 1, lo) * scale;
    x[0] = below * h(lo, lo + 1) + gap * (gap * scale) + shift.im * (shift.im * scale);
    x[1] = below * (gap + (h(lo + 1, lo + 1) - shift.re));
    x[2] = below * h(lo + 2, lo + 1);
  }
}

}  // namespace shoal::eig
