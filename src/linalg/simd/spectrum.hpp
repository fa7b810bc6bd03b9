// What eigh, svd and eig share: rotations, sorting, and the norm and phase of a vector.
#pragma once

#include "linalg/simd/matrix.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

/// Scales the matrix so that its largest part is near 2^Target, and gives the factor that undoes
/// it. `served` loses the lanes that are not finite, or for which that factor is not a normal
/// number. They are set to zero, so that they end at once.
template <int Target = 0, class T>
SHOAL_SIMD_INLINE Reals<T> scale_matrix(Matrix<T> a, int rows, int cols, MaskOf<T>& served) {
  using R = Real<T>;
  const Reals<T> peak = peak_of(a, rows, cols);
  served &= (peak <= two_to<R>(Limits<R>::max_exponent - 8)) &
            ((peak >= two_to<R>(Target + 2 - Limits<R>::max_exponent)) | equal(peak, 0));
  const Reals<T> scale = select(peak > 0, unit_scale(peak) * two_to<R>(Target), 1);
  for_entries(rows, cols, [&](int i, int j) { a(i, j) = zero_unless(served, a(i, j) * scale); });
  return unit_scale(scale);
}

/// (x, y) becomes (c x + s y, c y - conj(s) x). S is real or complex.
template <class S>
struct Rotation {
  Reals<S> c;
  Pack<S> s;

  template <class T>
  SHOAL_SIMD_INLINE void apply(Pack<T>& x, Pack<T>& y) const {
    const Pack<T> first = multiply_add(s, y, c * x);
    y = multiply_subtract(conj(s), x, c * y);
    x = first;
  }

  /// To columns p and q, over their first `rows`.
  template <class T>
  SHOAL_SIMD_INLINE void apply(Matrix<T> a, int rows, int p, int q) const {
    for (int i = 0; i < rows; ++i) apply(a(i, p), a(i, q));
  }

  /// Elsewhere it changes nothing but the sign of a zero.
  [[nodiscard]] SHOAL_SIMD_INLINE Rotation only_where(MaskOf<S> active) const {
    return {select(active, c, 1), zero_unless(active, s)};
  }
};

/// The smaller of the rotations that diagonalize (first, off; conj(off), second), in the `active`
/// lanes. There |off|^2 is a normal number, and no square overflows.
template <class T>
struct JacobiRotation {
  Rotation<T> rotation;
  Reals<T> shift;  ///< what the second diagonal entry gains, and the first loses

  SHOAL_SIMD_INLINE JacobiRotation(Reals<T> first, Reals<T> second, Pack<T> off, MaskOf<T> active) {
    off = zero_unless(active, off);
    const Reals<T> half_gap = select(active, (second - first) * 0.5, 1);
    const Reals<T> square = abs_squared(off);
    const Reals<T> base = abs(half_gap) + sqrt(add_square(half_gap, square));
    const Reals<T> length = sqrt(add_square(base, square));
    rotation = {base / length, negated_if(half_gap >= 0, conj(off)) / length};
    shift = signed_like(square / base, half_gap);
  }
};

inline constexpr int max_jacobi_order = 4;
inline constexpr int max_jacobi_sweeps = 30;

/// A tridiagonal or bidiagonal matrix: `coupling[k]` joins k and k + 1, and the last is zero.
template <class R>
struct Bands {
  Pack<R>* diagonal;
  Pack<R>* coupling;

  /// As in linalg/eigh_svd/bands.hpp. The scalar kernels reverse such a matrix.
  [[nodiscard]] SHOAL_SIMD_INLINE Mask<R> is_graded_upward(int n) const {
    if (n == 1) return Mask<R>::none();
    return 256 * (abs(diagonal[0]) + abs(coupling[0])) <
           abs(diagonal[n - 1]) + abs(coupling[n - 2]);
  }
};

/// Each lane's last unreduced block, from index `low` to `high`. Both are zero in a finished lane.
template <class R>
struct Window {
  Pack<R> low = 0;
  Pack<R> high = 0;
  int begin = 0;  ///< no lane has work before it
  int end = 0;    ///< the highest `high`

  [[nodiscard]] SHOAL_SIMD_INLINE Mask<R> has_step(Pack<R> k) const {
    return (low <= k) & (k < high);
  }
};

/// Calls `sweep(window, first, corner, second)`, with the entries of each window's last 2x2 block,
/// until every coupling is at most `part` times its neighbours plus `floor`. A lane moves on to its
/// next block as soon as it can. Gives the lanes that got there.
template <class R, class Sweep>
SHOAL_SIMD_INLINE Mask<R> sweep_until_diagonal(Bands<R> bands, int n, R part, R floor,
                                               const Sweep& sweep) {
  const Pack<R>* const d = bands.diagonal;
  Pack<R>* const e = bands.coupling;
  for (int end = n - 1, sweeps = 8 * n;; --sweeps) {
    Window<R> window{.begin = end};
    Pack<R> first = 0;
    Pack<R> corner = 1;
    Pack<R> second = 0;
    Pack<R> block_start = 0;
    Pack<R> next = 0;
    for (int k = 0; k < end; ++k) {
      next = next + 1;
      const Mask<R> joins = abs(e[k]) > multiply_add(part, abs(d[k]) + abs(d[k + 1]), floor);
      e[k] = zero_unless(joins, e[k]);
      window.low = select(joins, block_start, window.low);
      window.high = select(joins, next, window.high);
      block_start = select(joins, block_start, next);
      first = select(joins, d[k], first);
      corner = select(joins, e[k], corner);
      second = select(joins, d[k + 1], second);
      const bool any = joins.any();
      window.begin = any && window.end == 0 ? k : window.begin;
      window.end = any ? k + 1 : window.end;
    }
    end = window.end;
    if (end == 0 || sweeps == 0) return equal(window.high, 0);
    sweep(window, first, corner, second);
  }
}

/// Sorts the values by selection: ascending, or if `Descending` the other way. `move(interchange)`
/// does the same to their vectors.
template <bool Descending, class R, class Move>
SHOAL_SIMD_INLINE void sort_values(Pack<R>* values, int n, const Move& move) {
  for (int j = 0; j + 1 < n; ++j) {
    Pack<R> best = values[j];
    Pack<R> chosen = j;
    Pack<R> index = j;
    for (int k = j + 1; k < n; ++k) {
      index = index + 1;
      chosen = select(Descending ? values[k] > best : values[k] < best, index, chosen);
      best = Descending ? max(values[k], best) : min(values[k], best);
    }
    const Interchange<R> interchange(j, chosen, n);
    interchange.apply(Matrix<R>{values, 1, 0}, 1);
    move(interchange);
  }
}

/// Gives x unit norm and the phase of team/phase.hpp, and returns the factor of modulus 1 that did
/// the latter. Its squares are in range.
template <class T>
SHOAL_SIMD_INLINE Pack<T> normalize(Line<T> x, int count) {
  using R = Real<T>;
  constexpr R tie = 1 - (Limits<R>::single ? R{0x1p-11} : R{0x1p-25});
  Reals<T> sum = 0;
  Reals<T> largest = 0;
  Reals<T> peak_row = 0;
  Pack<T> peak(0);
  for (int i = count - 1; i >= 0; --i) {
    const Reals<T> square = abs_squared(x[i]);
    sum = sum + square;
    largest = max(square, largest);
    const Mask<R> leads = square >= tie * largest;
    peak = select(leads, x[i], peak);
    if (is_complex_v<T>) peak_row = select(leads, i, peak_row);
  }
  Pack<T> phase(signed_like(Reals<T>(1), real(peak)));
  if (is_complex_v<T>) phase = conj(peak) / sqrt(abs_squared(peak));
  const Pack<T> factor = phase / sqrt(sum);
  for (int i = 0; i < count; ++i) {
    Pack<T> entry = x[i] * factor;
    if (is_complex_v<T>) entry = select(equal(peak_row, i), Pack<T>(min(real(entry), 1)), entry);
    x[i] = with_plain_zero(entry);
  }
  return phase;
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
