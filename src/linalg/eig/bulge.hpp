// The small transformation that moves a bulge one place down the diagonal: a 3x3 reflector for the
// real double shift, a rotation for the complex single shift.
//
// Both have the same calls, on `order` entries, or one fewer where the bulge leaves the matrix:
//   square(x)      the squared norm of x
//   make(x, s)     becomes the G that takes x to (beta, 0, ...) and returns beta, if s = square(x)
//                  is large enough to be accurate: see make_step
//   from_left(x)   x = G x
//   from_right(x)  x = x G^H
//   spill(e, x)    x = (0, ..., 0, e) G^H
#pragma once

#include "team/norms.hpp"

namespace shoal::eig {

template <class R>
struct BulgeStep {
  static constexpr int order = 3;

  R tau;
  R v[2];

  template <int N>
  static SHOAL_DEVICE R square(const R (&x)[N]) {
    R sum = x[N - 1] * x[N - 1];
    SHOAL_UNROLL(2)
    for (int i = N - 2; i >= 0; --i) sum += x[i] * x[i];
    return sum;
  }

  template <int N>
  SHOAL_DEVICE R make(const R (&x)[N], R square) {
    const R over_size = rsqrt_of_normal(square);
    const R over_norm = std::copysign(over_size, x[0]);
    tau = 1 + std::fabs(x[0]) * over_size;
    const R over_tau = reciprocal_of_normal(tau);
    v[0] = x[1] * over_norm * over_tau;
    v[1] = N == order ? x[N - 1] * over_norm * over_tau : 0;
    return -(square * over_norm);
  }

  template <int N>
  SHOAL_DEVICE void from_left(R (&x)[N]) const {
    R sum = x[0];
    unrolled<N - 1>([&](int i) { sum += v[i] * x[i + 1]; });
    sum *= tau;
    x[0] -= sum;
    unrolled<N - 1>([&](int i) { x[i + 1] -= sum * v[i]; });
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
  static SHOAL_DEVICE R square(const T (&x)[N]) {
    if constexpr (N == order) {
      return (x[1].re * x[1].re + x[0].re * x[0].re) + x[0].im * x[0].im;
    } else {
      return abs_squared(x[0]);
    }
  }

  template <int N>
  SHOAL_DEVICE R make(const T (&x)[N], R square) {
    const R over_norm = rsqrt_of_normal(square);
    c_re = x[0].re * over_norm;
    c_im = x[0].im * over_norm;
    s = N == order ? x[N - 1].re * over_norm : 0;
    return square * over_norm;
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

/// Whether underflow has cost a sum of squares its accuracy, as it does where a sweep converges.
template <class R>
SHOAL_DEVICE bool is_tiny_square(R square) {
  return square < Limits<R>::underflow_floor;
}

/// `step.make` for any `column`, with safe scaling where its squared norm underflows. Returns beta.
template <class T, int N>
SHOAL_DEVICE Real<T> make_step(BulgeStep<T>& step, const T (&column)[N]) {
  using R = Real<T>;
  // 2^lift scales any vector with a tiny square, even a subnormal one, to where its square is safe.
  constexpr int lift = 3 * (Limits<R>::max_exponent + 1) / 4;
  T x[N];
  unrolled<N>([&](int i) { x[i] = column[i]; });
  R square = step.square(x);
  R drop = 1;
  if (is_tiny_square(square)) [[unlikely]] {
    SHOAL_UNROLL(N)
    for (T& entry : x) entry = entry * power_of_two<R>(lift);
    square = step.square(x);
    drop = power_of_two<R>(-lift);
    if (square == 0) {  // any step will do
      x[0] = T{1};
      square = 1;
      drop = 0;
    }
  }
  return step.make(x, square) * drop;
}

}  // namespace shoal::eig
