// For a `*_simd.cpp` that works on one matrix: vectors of neighbouring entries. Complex ones keep
// their parts interleaved, as they lie in memory.
#pragma once

#include <cstddef>
#include <utility>

#include "platform/simd/pack.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

template <class T>
using Entries = Vector<Real<T>>;

template <class T>
inline constexpr int parts_in = is_complex_v<T> ? 2 : 1;

template <class T>
inline constexpr int entries_in_vector = lanes<Real<T>> / parts_in<T>;

template <class R>
SHOAL_SIMD_INLINE Vector<R> broadcast(R value) {
  return value - Vector<R>{};
}

/// From an address that may be aligned only to the real type.
template <class T>
SHOAL_SIMD_INLINE T entry_at(const Real<T>* parts) {
  if constexpr (is_complex_v<T>) {
    return {parts[0], parts[1]};
  } else {
    return *parts;
  }
}

/// Lane k of the result is lane k ^ Distance of x.
template <int Distance, class V>
SHOAL_SIMD_INLINE V swapped(V x) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) SHOAL_SIMD_LAMBDA {
    return __builtin_shufflevector(x, x, (K ^ Distance)...);
  }(std::make_index_sequence<sizeof(V) / sizeof(x[0])>{});
}

template <class T>
SHOAL_SIMD_INLINE Entries<T> conjugates(Entries<T> x) {
  if constexpr (!is_complex_v<T>) return x;
  using Words = Vector<Word<Real<T>>>;
  const Words imaginary = -(lane_numbers<Real<T>>() & 1);
  return as<Entries<T>>(as<Words>(x) ^ (imaginary & as<Words>(-Entries<T>{})));
}

template <class T>
SHOAL_SIMD_INLINE Entries<T> times_i(Entries<T> x) {
  return swapped<1>(conjugates<T>(x));
}

template <class T>
SHOAL_SIMD_INLINE Entries<T> times(T factor, Entries<T> x) {
  const Entries<T> product = real(factor) * x;
  if constexpr (is_complex_v<T>) return fused(broadcast(factor.im), times_i<T>(x), product);
  return product;
}

/// sum + factor x
template <class T>
SHOAL_SIMD_INLINE Entries<T> add_times(T factor, Entries<T> x, Entries<T> sum) {
  sum = fused(broadcast(real(factor)), x, sum);
  if constexpr (is_complex_v<T>) return fused(broadcast(factor.im), times_i<T>(x), sum);
  return sum;
}

/// Divides by a number near 1, or by any real one. The number itself gives exactly 1, so that a
/// repeated row cancels.
template <class T>
SHOAL_SIMD_INLINE Entries<T> quotient(Entries<T> x, T divisor) {
  if constexpr (is_complex_v<T>) {
    if (divisor.im != 0) {
      const T inverse = conj(divisor) * (1 / abs_squared(divisor));
      const Entries<T> estimate = times(inverse, x);
      return add_times(inverse, add_times(-divisor, estimate, x), estimate);
    }
  }
  return x / real(divisor);
}

/// Of a vector of a column that starts in row `top`, the lanes that are below `row`.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> lanes_below(int row, int top) {
  return {lane_numbers<float>() >= (row + 1 - top) * (lanes<float> / entries_in_vector<T>)};
}

/// Combines the lanes in pairs, and the results in pairs again.
template <int Distance = 1, class V, class Combine>
SHOAL_SIMD_INLINE auto across_lanes(V x, const Combine& combine) {
  if constexpr (Distance * sizeof(x[0]) == sizeof(V)) {
    return x[0];
  } else {
    return across_lanes<2 * Distance>(combine(x, swapped<Distance>(x)), combine);
  }
}

template <class R>
SHOAL_SIMD_INLINE R largest_of(Pack<R> values) {
  return across_lanes(values.each,
                      [](Pack<R> x, Pack<R> y) SHOAL_SIMD_LAMBDA { return max(x, y).each; });
}

/// The sum of the products of two lines' entries. With `Conjugates`, the first line is conjugated.
template <class T, bool Conjugates = false>
struct Dot {
  Entries<T> straight{};
  Entries<T> crossed{};

  SHOAL_SIMD_INLINE void add(Entries<T> x, Entries<T> y) {
    straight = fused(x, y, straight);
    if constexpr (is_complex_v<T>) crossed = fused(swapped<1>(x), y, crossed);
  }

  SHOAL_SIMD_INLINE void add(const Dot& other) {
    straight += other.straight;
    crossed += other.crossed;
  }

  [[nodiscard]] SHOAL_SIMD_INLINE T total() const {
    const auto plus = [](Entries<T> x, Entries<T> y) SHOAL_SIMD_LAMBDA { return x + y; };
    if constexpr (!is_complex_v<T>) {
      return across_lanes(straight, plus);
    } else if constexpr (Conjugates) {
      return {across_lanes(straight, plus), -across_lanes(conjugates<T>(crossed), plus)};
    } else {
      return {across_lanes(conjugates<T>(straight), plus), across_lanes(crossed, plus)};
    }
  }
};

/// The power of two that brings `size` near 1.
template <class R>
SHOAL_SIMD_INLINE R scale_to_one(R size) {
  return unit_scale(Pack<R>(size)).each[0];
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
