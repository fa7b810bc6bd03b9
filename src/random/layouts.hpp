// JAX's two layouts of a key's random stream (jax_threefry_partitionable on and off).
#pragma once

#include <cstdint>

#include "core/compiler.hpp"
#include "shoal/random.hpp"

namespace shoal::random {

/// Each value is the hash of its own index.
struct Partitionable {
  Words key;

  static SHOAL_DEVICE Partitionable of(Words key, std::uint64_t /*count*/) { return {key}; }

  template <class Unsigned>
  [[nodiscard]] SHOAL_DEVICE Unsigned draw(std::uint64_t index) const {
    return bits<Unsigned>(key, index);
  }

  [[nodiscard]] SHOAL_DEVICE Words child(std::uint64_t index) const { return split(key, index); }

  /// For the real or the imaginary parts.
  [[nodiscard]] SHOAL_DEVICE Partitionable part(int which) const { return {child(which)}; }
};

/// One hash gives two words, one in each half of the stream.
struct Legacy {
  Words key;
  std::uint64_t count;  ///< of the values

  static SHOAL_DEVICE Legacy of(Words key, std::uint64_t count) { return {key, count}; }

  template <class Unsigned>
  [[nodiscard]] SHOAL_DEVICE Unsigned draw(std::uint64_t index) const {
    if constexpr (sizeof(Unsigned) == 8) {
      const Words hash = pair(index, 2 * count);
      return (Unsigned{hash.first} << 32U) | hash.second;
    } else {
      constexpr unsigned in_a_word = 4 / sizeof(Unsigned);
      const std::uint32_t whole = word(index / in_a_word, (count + in_a_word - 1) / in_a_word);
      return static_cast<Unsigned>(whole >> (index % in_a_word * 8 * sizeof(Unsigned)));
    }
  }

  [[nodiscard]] SHOAL_DEVICE Words child(std::uint64_t index) const {
    return {word(2 * index, 2 * count), word(2 * index + 1, 2 * count)};
  }

  [[nodiscard]] SHOAL_DEVICE Legacy part(int which) const {
    return {Legacy{key, 2}.child(which), count};
  }

 private:
  /// An odd number of counters is padded with a zero.
  [[nodiscard]] SHOAL_DEVICE Words pair(std::uint64_t place, std::uint64_t words) const {
    const std::uint64_t partner = place + (words + 1) / 2;
    return threefry2x32(key, {static_cast<std::uint32_t>(place),
                              static_cast<std::uint32_t>(partner < words ? partner : 0)});
  }

  [[nodiscard]] SHOAL_DEVICE std::uint32_t word(std::uint64_t place, std::uint64_t words) const {
    const std::uint64_t half = (words + 1) / 2;
    const Words hash = pair(place < half ? place : place - half, words);
    return place < half ? hash.first : hash.second;
  }
};

}  // namespace shoal::random
