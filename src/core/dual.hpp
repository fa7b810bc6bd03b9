// Dual numbers. An algorithm that runs on them also gives its derivative in one direction.
#pragma once

#include "core/scalar.hpp"

namespace shoal {

/// value + tangent d, where d^2 = 0.
template <class T>
struct alignas(smaller<std::size_t>(2 * sizeof(T), 16)) Dual {
  T value;
  T tangent;

  Dual() = default;
  SHOAL_INLINE constexpr explicit Dual(T at, T change = T{0}) : value(at), tangent(change) {}

  friend SHOAL_INLINE Dual operator+(Dual a, Dual b) {
    return Dual{a.value + b.value, a.tangent + b.tangent};
  }
  friend SHOAL_INLINE Dual operator*(Dual a, Real<T> b) { return Dual{a.value * b, a.tangent * b}; }
};

template <class T>
inline constexpr bool is_dual_v = false;
template <class T>
inline constexpr bool is_dual_v<Dual<T>> = true;

template <class T>
SHOAL_INLINE auto value_of(T x) {
  if constexpr (is_dual_v<T>) {
    return x.value;
  } else {
    return x;
  }
}

/// The real or complex type of a number's value.
template <class T>
using ValueOf = decltype(value_of(T{}));

template <class T>
SHOAL_INLINE Dual<T> multiply_add(Dual<T> a, Dual<T> b, Dual<T> sum) {
  return Dual<T>{multiply_add(a.value, b.value, sum.value),
                 multiply_add(a.tangent, b.value, multiply_add(a.value, b.tangent, sum.tangent))};
}

}  // namespace shoal
