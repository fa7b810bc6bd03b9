// Francis's QR iteration on Hessenberg matrices (lahqr), with two shifts for a real one. Each lane
// chases a bulge through its own last unreduced block, and sits out the other steps.
#pragma once

#include "linalg/simd/spectrum.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

/// The eigenvalues of (a, b; c, d) are d + far and d + near. Its entries are at most about 1.
template <class T>
struct BlockEigenvalues {
  using R = Real<T>;
  using C = Pack<Complex<R>>;

  C far;
  C near;

  SHOAL_SIMD_INLINE BlockEigenvalues(Pack<T> a, Pack<T> b, Pack<T> c, Pack<T> d) {
    const Pack<T> half_gap = (a - d) * Reals<T>(0.5);
    const Reals<T> mean = sqrt(abs1(b)) * sqrt(abs1(c));
    const Reals<T> scale =
        unit_scale(max(max(abs_max(half_gap), mean), Limits<R>::underflow_floor));
    const Reals<T> unscale = unit_scale(scale);
    const Pack<T> p = half_gap * scale;
    const Pack<T> product = (b * scale) * (c * scale);
    const Pack<T> value = multiply_add(p, p, product);
    if constexpr (is_complex_v<T>) {
      const Reals<T> large =
          sqrt(max((sqrt(abs_squared(value)) + abs(value.re)) * 0.5, Limits<R>::smallest));
      const Reals<T> small = value.im * 0.5 / large;
      const C root = select(value.re >= 0, C(large, small), C(small, large));
      const C sum = p + negated_if(real(conj(p) * root) < 0, root);
      far = sum * unscale;
      near = -(product * conj(sum)) / max(abs_squared(sum), Limits<R>::smallest) * unscale;
    } else {
      const Mask<R> is_pair = value < 0;
      const Reals<T> root = sqrt(abs(value));
      const Reals<T> sum = p + signed_like(root, p);
      far = select(is_pair, C(p, root), C(sum)) * unscale;
      near = select(is_pair, conj(far), C(zero_unless(abs(sum) > 0, -product / sum) * unscale));
    }
  }
};

/// H has a spare row and column of zeros, and Z a spare column, so the last step is like any other.
template <class T>
class Francis {
 public:
  using R = Real<T>;
  using P = Pack<R>;

  /// With no Z, only the diagonal blocks of H are kept.
  SHOAL_SIMD_INLINE Francis(Matrix<T> h, int n, Matrix<T> z)
      : h_(h), z_(z), n_(n), z_rows_(z.exists() ? n : 0) {}

  /// Leaves a complex H triangular, and a real one with blocks of order up to 2. Gives the lanes
  /// that got there. It takes no exceptional shift, and so gives up on a lane that stalls.
  SHOAL_SIMD_INLINE Mask<R> iterate(Mask<R> served) {
    constexpr int patience = 24;
    P stalled = 0;
    Window<R> before;
    for (int end = n_ - 1;;) {
      Pack<T> corner[4] = {Pack<T>(0), Pack<T>(0), Pack<T>(0), Pack<T>(0)};
      const Window<R> window = deflate(end, served, corner);
      end = window.end;
      if (end == 0) return served;
      const Mask<R> same = equal(window.low, before.low) & equal(window.high, before.high);
      stalled = zero_unless(same & (window.high > 0), stalled + 1);
      served &= stalled < patience;
      before = window;
      const BlockEigenvalues<T> block(corner[0], corner[1], corner[2], corner[3]);
      sweep(window, block.near + Pack<Complex<R>>(real(corner[3]), imag(corner[3])));
    }
  }

 private:
  static constexpr int order = is_complex_v<T> ? 2 : 3;  // of a reflector

  /// Sets to zero each subdiagonal entry that the criterion of Ahues and Tisseur allows. Leaves the
  /// last 2x2 block of each window in `corner`, by rows.
  SHOAL_SIMD_INLINE Window<R> deflate(int end, Mask<R> served, Pack<T> (&corner)[4]) const {
    constexpr R epsilon = Limits<R>::epsilon;
    Window<R> window{.begin = end};
    P block_start = 0;
    P index = 0;
    Mask<R> joined = Mask<R>::none();
    for (int k = 1; k <= end; ++k) {
      index = index + 1;
      const Pack<T> entries[] = {h_(k - 1, k - 1), h_(k - 1, k), h_(k, k - 1), h_(k, k)};
      const P below = abs1(entries[2]);
      const P above = abs1(entries[1]);
      const P neighbours = abs1(entries[0]) + abs1(entries[3]);
      const P scale = unit_scale(max(neighbours, above));
      const P harmless = epsilon * abs1(entries[0] - entries[3]) * (abs1(entries[3]) * scale);
      const Mask<R> joins = served & (below > Limits<R>::underflow_floor) &
                            ((below > epsilon * neighbours) | (below * (above * scale) > harmless));
      h_(k, k - 1) = zero_unless(joins, entries[2]);
      const Mask<R> open = is_complex_v<T> ? joins : joins & joined;
      joined = joins;
      window.low = select(open, block_start, window.low);
      window.high = select(open, index, window.high);
      block_start = select(joins, block_start, index);
      unrolled<4>([&](int u)
                      SHOAL_SIMD_LAMBDA { corner[u] = select(open, entries[u], corner[u]); });
      const bool any = open.any();
      window.begin = any && window.end == 0 ? k + 1 - order : window.begin;
      window.end = any ? k : window.end;
    }
    return window;
  }

  /// A multiple of the first column of H - shift, or for a real H of that times its conjugate.
  SHOAL_SIMD_INLINE void first_column(int k, Pack<Complex<R>> shift, Pack<T> (&x)[order]) const {
    if constexpr (is_complex_v<T>) {
      x[0] = h_(k, k) - shift;
      x[1] = h_(k + 1, k);
    } else {
      const P gap = h_(k, k) - shift.re;
      const P scale = unit_scale(abs(gap) + abs(shift.im) + abs(h_(k + 1, k)));
      const P below = h_(k + 1, k) * scale;
      x[0] = multiply_add(below, h_(k, k + 1),
                          multiply_add(gap, gap * scale, shift.im * (shift.im * scale)));
      x[1] = below * (gap + (h_(k + 1, k + 1) - shift.re));
      x[2] = below * h_(k + 2, k + 1);
    }
  }

  /// Each of the first `count` rows y of `a` becomes y - (y v) weights, where v[0] is 1.
  static SHOAL_SIMD_INLINE void reflect(Matrix<T> a, int count, const Pack<T> (&v)[order],
                                        const Pack<T> (&weights)[order]) {
    for (int i = 0; i < count; ++i) {
      Pack<T> y[order];
      unrolled<order>([&](int u) SHOAL_SIMD_LAMBDA { y[u] = a(i, u); });
      Pack<T> sum = y[0];
      unrolled<order - 1>([&](int u)
                              SHOAL_SIMD_LAMBDA { sum = multiply_add(y[u + 1], v[u + 1], sum); });
      unrolled<order>(
          [&](int u) SHOAL_SIMD_LAMBDA { a(i, u) = multiply_subtract(sum, weights[u], y[u]); });
    }
  }

  SHOAL_SIMD_INLINE void sweep(const Window<R>& window, Pack<Complex<R>> shift) const {
    const int top = z_rows_ > 0 ? 0 : window.begin;
    const int cols = z_rows_ > 0 ? n_ : window.end + 1;
    P index = window.begin;
    for (int k = window.begin; k < window.end; ++k, index = index + 1) {
      const Mask<R> active = window.has_step(index);
      const Mask<R> goes_on = active & (window.low < index);
      Pack<T> v[order];
      first_column(k, shift, v);
      P peak = 0;
      unrolled<order>([&](int u) SHOAL_SIMD_LAMBDA {
        if (k > 0) v[u] = select(goes_on, h_(k + u, k - 1), v[u]);
        peak = max(peak, abs_max(v[u]));
      });
      const Mask<R> needed = active & (peak > 0);
      const P scale = unit_scale(peak);
      P square = 0;
      unrolled<order>([&](int u) SHOAL_SIMD_LAMBDA {
        v[u] = select(needed, v[u] * scale, Pack<T>(u == 0 ? 1 : 0));
        square = add_square(v[u], square);
      });
      const P beta = -signed_like(sqrt(square), real(v[0]));
      const Pack<T> pivot = v[0] - Pack<T>(beta);
      const Pack<T> tau = zero_unless(needed, -pivot / beta);

      Pack<T> weights[order] = {tau};
      unrolled<order - 1>([&](int u) SHOAL_SIMD_LAMBDA {
        v[u + 1] = v[u + 1] / pivot;
        weights[u + 1] = tau * conj(v[u + 1]);
        if (k > 0) h_(k + u + 1, k - 1) = Pack<T>(0);
      });
      if (k > 0)
        h_(k, k - 1) = select(goes_on & needed, Pack<T>(beta * unit_scale(scale)), h_(k, k - 1));

      Pack<T> conjugates[2][order];
      unrolled<order>([&](int u) SHOAL_SIMD_LAMBDA {
        conjugates[0][u] = conj(v[u]);
        conjugates[1][u] = conj(weights[u]);
      });
      reflect(h_.from(k, k).transposed(), cols - k, conjugates[0], conjugates[1]);
      const int last = k + order < window.end ? k + order : window.end;
      // From the bottom up, since the next step waits only for the last rows.
      reflect(h_.from(top, k).rows_reversed(last + 1 - top), last + 1 - top, v, weights);
      if (z_rows_ > 0) reflect(z_.from(0, k), z_rows_, v, weights);
    }
  }

  Matrix<T> h_;
  Matrix<T> z_;
  int n_;
  int z_rows_;
};

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
