// The small transformation that moves a bulge one place down the diagonal: a 3x3 reflector for the
// real double shift, a rotation for the complex single shift.
//
// Both have the same calls, on N = `order` entries, or on one fewer where the bulge leaves the matrix:
//   make(x)        becomes the transformation G that takes x to (beta, 0, ...), and returns beta
//   from_left(x)   x = G x
//   from_right(x)  x = x G^H
//   spill(e, x)    x = (0, ..., 0, e) G^H
#pragma once

#include "linalg/blocks/norms.hpp"

namespace shoal::eig {

/// Squares underflow as a sweep converges. This lifts all entries of a vector whose square is not
/// safe, subnormal ones too, to where it is.
template <class R>
inline constexpr int lifting_exponent = 3 * (Limits<R>::max_exponent + 1) / 4;

/// Returns the squared norm of x, after lifting x if need be. `drop` becomes the factor back.
template <int N, class T, class SquaredNorm>
SHOAL_DEVICE Real<T> lifted_square(T (&x)[N], Real<T>& drop, const SquaredNorm& squared_norm) {
  using R = Real<T>;
  drop = 1;
  R square = squared_norm();
  if (square < Limits<R>::smallest / Limits<R>::epsilon) [[unlikely]] {
    drop = power_of_two<R>(-lifting_exponent<R>);
    SHOAL_UNROLL(N)
    for (T& entry : x) entry = entry * power_of_two<R>(lifting_exponent<R>);
    square = squared_norm();
    if (square == 0) {  // any transformation will do
      x[0] = T{1};
      square = 1;
      drop = 0;
    }
  }
  return square;
}

template <class R>
struct BulgeStep {
  static constexpr int order = 3;

  R tau;
  R v[2];

  template <int N>
  SHOAL_DEVICE R make(R (&x)[N]) {
    R drop;
    const R square = lifted_square(x, drop, [&] {
      R sum = x[N - 1] * x[N - 1];
      SHOAL_UNROLL(2)
      for (int i = N - 2; i >= 0; --i) sum += x[i] * x[i];
      return sum;
    });
    const R over_norm = std::copysign(rsqrt_of_normal(square), x[0]);
    const R pivot = x[0] + square * over_norm;
    const R over_pivot = reciprocal_of_normal(pivot);
    tau = 1 + x[0] * over_norm;
    v[0] = x[1] * over_pivot;
    v[1] = N == order ? x[N - 1] * over_pivot : 0;
    return -(square * over_norm) * drop;
  }

  template <int N>
  SHOAL_DEVICE void from_left(R (&x)[N]) const {
    R sum = x[0];
    SHOAL_UNROLL(2)
    for (int i = 1; i < N; ++i) sum += v[i - 1] * x[i];
    sum *= tau;
    x[0] -= sum;
    SHOAL_UNROLL(2)
    for (int i = 1; i < N; ++i) x[i] -= sum * v[i - 1];
  }

  template <int N>
  SHOAL_DEVICE void from_right(R (&x)[N]) const {
    from_left(x);
  }

  SHOAL_DEVICE void spill(R e, R (&x)[order]) const {
    const R sum = tau * (v[1] * e);
    x[0] = -sum;
    x[1] = -sum * v[0];
    x[2] = e - sum * v[1];
  }
};

/// G = (conj(c), s; -s, c). The subdiagonal is kept real, so the bulge and with it s are real, and
/// one reciprocal root makes the rotation. On one entry it is the phase that makes that entry real.
template <class R>
struct BulgeStep<Complex<R>> {
  using T = Complex<R>;
  static constexpr int order = 2;

  R c_re;
  R c_im;
  R s;

  template <int N>
  SHOAL_DEVICE R make(T (&x)[N]) {
    R drop;
    const R square = lifted_square(x, drop, [&] {
      const R below = N == order ? x[N - 1].re : 0;
      return (below * below + x[0].re * x[0].re) + x[0].im * x[0].im;
    });
    const R over_norm = rsqrt_of_normal(square);
    c_re = x[0].re * over_norm;
    c_im = x[0].im * over_norm;
    s = N == order ? x[N - 1].re * over_norm : 0;
    return square * over_norm * drop;
  }

  template <int N>
  SHOAL_DEVICE void from_left(T (&x)[N]) const {
    rotate(T{c_re, -c_im}, x);
  }

  template <int N>
  SHOAL_DEVICE void from_right(T (&x)[N]) const {
    rotate(T{c_re, c_im}, x);
  }

  SHOAL_DEVICE void spill(R e, T (&x)[order]) const {
    x[0] = T{e * s};
    x[1] = T{c_re, -c_im} * e;
  }

 private:
  template <int N>
  SHOAL_DEVICE void rotate(T c, T (&x)[N]) const {
    if constexpr (N == order) {
      const T a = x[0];
      const T b = x[1];
      x[0] = multiply_add(c, a, s * b);
      x[1] = multiply_add(conj(c), b, -s * a);
    } else {
      x[0] = c * x[0];
    }
  }
};

}  // namespace shoal::eig
