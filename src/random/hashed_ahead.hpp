// A CPU's form of the partitionable layout, for a long stream: a span's counters are hashed all at
// once, by vector instructions.
#pragma once

#include <cstdint>

#include "random/job.hpp"
#include "random/tuning.hpp"
#include "shoal/random.hpp"

namespace shoal::random {

struct SpanHashes {
  static constexpr int capacity = turns_of_a_thread * values_at_once;

  std::uint32_t first[capacity];
  std::uint32_t second[capacity];

  /// Of `count` counters, from `origin` on.
  void fill(Words key, std::uint64_t origin, int count);
};

/// As Partitionable, for the counters that have been hashed.
struct HashedAhead {
  const SpanHashes* hashes;
  std::uint64_t origin;

  template <class Unsigned>
  [[nodiscard]] Unsigned draw(std::uint64_t index) const {
    const Words hash = child(index);
    if constexpr (sizeof(Unsigned) == 8) {
      return (Unsigned{hash.first} << 32U) | hash.second;
    } else {
      return static_cast<Unsigned>(hash.first ^ hash.second);
    }
  }

  [[nodiscard]] Words child(std::uint64_t index) const {
    return {hashes->first[index - origin], hashes->second[index - origin]};
  }
};

}  // namespace shoal::random
