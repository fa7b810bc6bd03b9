// Threefry2x32 (Salmon, Moraes, Dror and Shaw, SC11) and JAX's streams of it, for the host and for
// CUDA or HIP kernels. There is nothing to link. A value depends on its key and its index alone.
#pragma once

#include <cstdint>
#include <numbers>
#include <type_traits>

#include "shoal/detail/host_device.hpp"
#include "shoal/detail/inverse_erf.hpp"

namespace shoal::random {

/// A key, a counter or a hash, in the order of a key's data in JAX.
struct Words {
  std::uint32_t first;
  std::uint32_t second;
};

/// The high word, then the low one.
SHOAL_HOST_DEVICE constexpr Words key(std::uint64_t seed) {
  return {static_cast<std::uint32_t>(seed >> 32U), static_cast<std::uint32_t>(seed)};
}

namespace detail {

/// NVIDIA's logic units bound the hash, and its compiler would give them this sum together with
/// the next. A product with a one that it cannot see through goes to other units.
SHOAL_HOST_DEVICE constexpr std::uint32_t sum_aside(std::uint32_t a, std::uint32_t b) {
  std::uint32_t one = 1;
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated()) {
    asm("mov.u32 %0, %%nctaid.x; min.u32 %0, %0, 1;" : "=r"(one));
  }
#endif
  return a * one + b;
}

template <int Round, int Rounds>
SHOAL_HOST_DEVICE constexpr Words mix(const std::uint32_t (&schedule)[3], Words x) {
  if constexpr (Round == Rounds) {
    return x;
  } else {
    constexpr unsigned rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
    constexpr unsigned rotation = rotations[Round % 8];
    x.first += x.second;
    x.second = ((x.second << rotation) | (x.second >> (32 - rotation))) ^ x.first;
    if constexpr (Round % 4 == 3) {
      constexpr unsigned injection = Round / 4 + 1;
      x.first = sum_aside(x.first, schedule[injection % 3]);
      x.second += schedule[(injection + 1) % 3] + injection;
    }
    return mix<Round + 1, Rounds>(schedule, x);
  }
}

}  // namespace detail

template <int Rounds = 20>
SHOAL_HOST_DEVICE constexpr Words threefry2x32(Words key, Words counter) {
  const std::uint32_t schedule[] = {key.first, key.second, key.first ^ key.second ^ 0x1BD11BDAU};
  return detail::mix<0, Rounds>(schedule, {counter.first + key.first, counter.second + key.second});
}

/// Key `index` of a split.
SHOAL_HOST_DEVICE constexpr Words split(Words parent, std::uint64_t index) {
  return threefry2x32(parent, key(index));
}

SHOAL_HOST_DEVICE constexpr Words fold_in(Words parent, std::uint32_t data) {
  return split(parent, data);
}

/// For an unsigned type of 8 to 64 bits.
template <class Unsigned = std::uint32_t>
SHOAL_HOST_DEVICE constexpr Unsigned bits(Words key, std::uint64_t index) {
  const Words hash = split(key, index);
  if constexpr (sizeof(Unsigned) == 8) {
    return (Unsigned{hash.first} << 32U) | hash.second;
  } else {
    return static_cast<Unsigned>(hash.first ^ hash.second);
  }
}

/// The multiple of epsilon in [0, 1) that the highest bits spell.
SHOAL_HOST_DEVICE float to_uniform(std::uint32_t bits) {
  bits = (bits >> 9U) | 0x3f800000U;
  float from_one = 0;
  __builtin_memcpy(&from_one, &bits, sizeof(bits));
  return from_one - 1;
}

SHOAL_HOST_DEVICE double to_uniform(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::int64_t>(bits >> 12U)) * 0x1p-52;
}

/// A standard normal number, from what `to_uniform` gives.
template <class Real>
SHOAL_HOST_DEVICE Real to_normal(Real uniform) {
  constexpr Real above_minus_one = (sizeof(Real) == 4 ? 0x1p-24 : 0x1p-53) - 1;
  constexpr auto root_two = static_cast<Real>(std::numbers::sqrt2);
  return root_two * shoal::detail::inverse_erf(2 * uniform + above_minus_one);
}

/// For float or double.
template <class Real = float>
SHOAL_HOST_DEVICE Real uniform(Words key, std::uint64_t index) {
  using Unsigned = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  return to_uniform(bits<Unsigned>(key, index));
}

template <class Real = float>
SHOAL_HOST_DEVICE Real normal(Words key, std::uint64_t index) {
  return to_normal(uniform<Real>(key, index));
}

}  // namespace shoal::random
