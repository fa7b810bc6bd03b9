// Powers of two, the only scale factors that add no rounding error.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/scalar.hpp"

namespace shoal {

template <class R>
using BitsOf = std::conditional_t<Limits<R>::single, std::uint32_t, std::uint64_t>;

/// The exponents e for which both 2^e and 2^-e are normal numbers run from minus this to this.
template <class R>
inline constexpr int safe_exponent = Limits<R>::max_exponent - 1;

/// floor(log2(size)) for a size that is not negative, clamped to the safe exponents.
template <class R>
SHOAL_INLINE int exponent_of(R size) {
  BitsOf<R> bits = 0;
  __builtin_memcpy(&bits, &size, sizeof(R));
  const int exponent = static_cast<int>(bits >> (Limits<R>::digits - 1)) - Limits<R>::max_exponent;
  return smaller(larger(exponent, -safe_exponent<R>), +safe_exponent<R>);
}

/// The highest 32 bits of max(|re|, |im|). As integers they order magnitudes more cheaply than
/// floats do, and a NaN is above all.
template <class T>
SHOAL_INLINE unsigned leading_bits(T x) {
  if constexpr (is_complex_v<T>) {
    return larger(leading_bits(x.re), leading_bits(x.im));
  } else {
    BitsOf<T> bits = 0;
    __builtin_memcpy(&bits, &x, sizeof(T));
    return static_cast<unsigned>(bits >> (8 * sizeof(T) - 32)) & 0x7fffffffU;
  }
}

/// The number that has these `leading_bits`, and zeros after them.
template <class R>
SHOAL_INLINE R with_leading_bits(unsigned leading) {
  const BitsOf<R> bits = BitsOf<R>{leading} << (8 * sizeof(R) - 32);
  R value = 0;
  __builtin_memcpy(&value, &bits, sizeof(R));
  return value;
}

/// 2^exponent, or zero where that is below the normal numbers.
template <class R>
SHOAL_INLINE R power_of_two(int exponent) {
  const auto bits = static_cast<BitsOf<R>>(larger(exponent + Limits<R>::max_exponent, 0))
                    << (Limits<R>::digits - 1);
  R value = 0;
  __builtin_memcpy(&value, &bits, sizeof(R));
  return value;
}

/// The power of two that brings `size` near 1.
template <class R>
SHOAL_INLINE R unit_scale(R size) {
  return power_of_two<R>(-exponent_of(size));
}

/// x * 2^exponent, for an exponent of any size.
template <class T>
SHOAL_INLINE T times_power_of_two(T x, int exponent) {
  if (exponent == 0) return x;
  if constexpr (is_complex_v<T>) {
    return {std::scalbn(x.re, exponent), std::scalbn(x.im, exponent)};
  } else {
    return std::scalbn(x, exponent);
  }
}

}  // namespace shoal
