// Real and complex scalars behind one set of functions, light enough for every kernel to include.
#pragma once

#include <cfloat>
#include <cmath>
#include <type_traits>

#include "core/compiler.hpp"

namespace shoal {

/// Laid out as std::complex, but aligned so that a GPU moves it in one access.
template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im;

  Complex() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a real number is a complex one
  SHOAL_INLINE constexpr Complex(R real_part, R imag_part = 0) : re(real_part), im(imag_part) {}

  friend SHOAL_INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend SHOAL_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend SHOAL_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend SHOAL_INLINE Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  friend SHOAL_INLINE Complex operator*(R a, Complex b) { return b * a; }
  friend SHOAL_INLINE Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend SHOAL_INLINE bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
};

template <class T>
struct RealOf {
  using type = T;
};
template <class R>
struct RealOf<Complex<R>> {
  using type = R;
};

template <class T>
using Real = typename RealOf<T>::type;
template <class T>
using ComplexOf = Complex<Real<T>>;
template <class T>
inline constexpr bool is_complex_v = !std::is_same_v<T, Real<T>>;

template <class R>
struct Limits {
  static constexpr bool single = std::is_same_v<R, float>;
  static constexpr R epsilon = single ? FLT_EPSILON : DBL_EPSILON;
  static constexpr R smallest = single ? FLT_MIN : DBL_MIN;  ///< the smallest normal number
  static constexpr R largest = static_cast<R>(single ? FLT_MAX : DBL_MAX);
  /// LAPACK's smlnum: in a result at least this large, underflow loses less than rounding does.
  static constexpr R underflow_floor = smallest / epsilon;
  static constexpr int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
  static constexpr int max_exponent = (single ? FLT_MAX_EXP : DBL_MAX_EXP) - 1;
};

template <class T>
SHOAL_INLINE Real<T> real(T x) {
  if constexpr (is_complex_v<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
SHOAL_INLINE Real<T> imag([[maybe_unused]] T x) {
  if constexpr (is_complex_v<T>) {
    return x.im;
  } else {
    return 0;
  }
}

template <class T>
SHOAL_INLINE T conj(T x) {
  if constexpr (is_complex_v<T>) {
    return {x.re, -x.im};
  } else {
    return x;
  }
}

/// |re| + |im|: within a factor of sqrt(2) of the modulus, and far cheaper.
template <class T>
SHOAL_INLINE Real<T> abs1(T x) {
  if constexpr (is_complex_v<T>) {
    return std::fabs(x.re) + std::fabs(x.im);
  } else {
    return std::fabs(x);
  }
}

/// max(|re|, |im|), which cannot overflow.
template <class T>
SHOAL_INLINE Real<T> abs_max(T x) {
  if constexpr (is_complex_v<T>) {
    return larger(std::fabs(x.re), std::fabs(x.im));
  } else {
    return std::fabs(x);
  }
}

template <class T>
SHOAL_INLINE Real<T> abs_squared(T x) {
  if constexpr (is_complex_v<T>) {
    return x.re * x.re + x.im * x.im;
  } else {
    return x * x;
  }
}

template <class T>
SHOAL_INLINE bool is_finite(T x) {
  constexpr Real<T> largest = Limits<Real<T>>::largest;
  return std::fabs(real(x)) <= largest && std::fabs(imag(x)) <= largest;
}

/// NaN in every part.
template <class T>
SHOAL_INLINE T not_a_number() {
  const auto nan = static_cast<Real<T>>(NAN);
  if constexpr (is_complex_v<T>) {
    return {nan, nan};
  } else {
    return nan;
  }
}

/// sum + a * b, grouped so that each product fuses with an addition.
template <class A, class T>
SHOAL_INLINE T multiply_add(A a, T b, T sum) {
  if constexpr (is_complex_v<A>) {
    return {(sum.re + a.re * b.re) - a.im * b.im, (sum.im + a.re * b.im) + a.im * b.re};
  } else {
    return sum + a * b;
  }
}

}  // namespace shoal
