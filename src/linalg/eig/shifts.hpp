// The shifts of a QR sweep over rows lo to hi, and the column that starts its bulge.
#pragma once

#include <bit>

#include "linalg/eig/two_by_two.hpp"

namespace shoal::eig {

/// The shifts of one bulge: see `first_bulge_column`.
template <class R>
struct alignas(4 * sizeof(R)) Shifts {
  Complex<R> shift;
  R partner;
};

/// Writes the Shifts of at most `bulges` bulges for a matrix of T, from the last 32 at most of the
/// `count` eigenvalues, and gives every lane their number. The team is at most a warp. The caller
/// syncs before and after.
template <class T, concepts::Team Team, class R>
SHOAL_DEVICE int pair_shifts(const Team& team, const Complex<R>* values, int count, int bulges,
                             Shifts<R>* shifts) {
  constexpr int word = 32;
  const Complex<R>* const last = values + count - 1;
  count = smaller(count, +word);
  // A bulge is led by a complex eigenvalue, or by every other real one.
  const unsigned reals =
      is_complex_v<T> ? 0 : bits_where(team, count, [&](int b) { return last[-b].im == 0; });
  const unsigned others =
      bits_where(team, count, [&](int b) { return is_complex_v<T> || last[-b].im > 0; });
  const auto led_by = [&](unsigned mask) {
    return std::popcount(others & mask) + (std::popcount(reals & mask) + 1) / 2;
  };
  for_lanes(team, 0, count, [&](int b) {
    const unsigned before = (1U << b) - 1;
    const int bulge = led_by(before);
    const unsigned partners = (reals >> b & 1U) != 0 ? reals >> b >> 1U : 0;
    if (bulge < bulges && led_by(2 * before + 1) > bulge)
      shifts[bulge] = {last[-b], last[partners != 0 ? -b - 1 - lowest_bit(partners) : -b].re};
  });
  return smaller(led_by(~0U), bulges);
}

/// The `usual` shift, or after every tenth of the `stalled` sweeps without deflation an exceptional
/// shift, of two kinds in turn. One perturbs the usual shift, which can lie exactly midway between
/// close eigenvalues (Day, 1996). The other comes from the top of the block.
template <class View, class R>
SHOAL_DEVICE Complex<R> exceptional_shift_if_due(const View& h, int lo, int hi, int stalled,
                                                 Complex<R> usual) {
  constexpr int period = 10;
  if (stalled == 0 || stalled % period != 0) return usual;
  constexpr int depth = is_complex_v<typename View::Scalar> ? 0 : 1;
  const Complex<R> direction{R{0.75}, R{0.66}};
  const Complex<R> nudged = usual + direction * abs1(h(hi - depth, hi - depth - 1));
  const R top_size = abs1(h(lo + 1, lo)) + depth * abs1(h(lo + 1 + depth, lo + depth));
  const Complex<R> fresh = Complex<R>{h(lo, lo)} + direction * top_size;
  return stalled / period % 2 == 1 ? nudged : fresh;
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

/// A multiple of the first column of H - shift, or for real H of (H - shift)(H - other). `other` is
/// conj(shift), or any real number if the shift is real, and `partner` is its real part.
template <class View, class T, int N>
SHOAL_DEVICE void first_bulge_column(const View& h, int lo, ComplexOf<T> shift,
                                     [[maybe_unused]] Real<T> partner, T (&x)[N]) {
  using R = Real<T>;
  if constexpr (is_complex_v<T>) {
    x[0] = h(lo, lo) - shift;
    x[1] = h(lo + 1, lo);
  } else {
    const R gap = h(lo, lo) - shift.re;
    const R scale = unit_scale(std::fabs(gap) + std::fabs(shift.im) + std::fabs(h(lo + 1, lo))) / 2;
    const R below = h(lo + 1, lo) * scale;
    x[0] = below * h(lo, lo + 1) + (h(lo, lo) - partner) * (gap * scale) +
           shift.im * (shift.im * scale);
    x[1] = below * (gap + (h(lo + 1, lo + 1) - partner));
    x[2] = below * h(lo + 2, lo + 1);
  }
}

template <class View, class T, int N>
SHOAL_DEVICE void first_bulge_column(const View& h, int lo, ComplexOf<T> shift, T (&x)[N]) {
  first_bulge_column(h, lo, shift, shift.re, x);
}

}  // namespace shoal::eig
