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

/// A real, complex or dual number is so many reals, its *parts*. If it is complex, the odd ones are
/// imaginary. If it is dual, those from `tangent_part` on are of the tangent.
template <class V>
inline constexpr int parts_in = (is_dual_v<V> ? 2 : 1) * (is_complex_v<ValueOf<V>> ? 2 : 1);
template <class V>
inline constexpr int tangent_part = is_dual_v<V> ? parts_in<V> / 2 : 0;

template <class V>
SHOAL_INLINE Real<ValueOf<V>>& part(V& x, [[maybe_unused]] int p) {
  if constexpr (is_dual_v<V>) {
    return part((p & tangent_part<V>) != 0 ? x.tangent : x.value, p);
  } else if constexpr (is_complex_v<V>) {
    return (p & 1) != 0 ? x.im : x.re;
  } else {
    return x;
  }
}

template <class T>
SHOAL_INLINE Dual<T> multiply_add(Dual<T> a, Dual<T> b, Dual<T> sum) {
  return Dual<T>{multiply_add(a.value, b.value, sum.value),
                 multiply_add(a.tangent, b.value, multiply_add(a.value, b.tangent, sum.tangent))};
}

}  // namespace shoal
