// Values that pass between the blocks of a launch through the L2 cache, with no flag or fence on
// the way. Their memory starts as zeros, and they travel complemented: a word that is not zero has
// arrived.
#pragma once

#include "platform/gpu/together.hpp"
#include "platform/signals.hpp"

namespace shoal::gpu {

/// `publish` and `current` for two neighbouring words, each by itself.
SHOAL_DEVICE void publish_two(Counter* at, Counter first, Counter second) {
#ifdef __CUDA_ARCH__
  asm volatile("st.relaxed.gpu.v2.b64 [%0], {%1, %2};" ::"l"(at), "l"(first), "l"(second));
#else
  publish(at[0], first);
  publish(at[1], second);
#endif
}

SHOAL_DEVICE void read_two(Counter* at, Counter& first, Counter& second) {
#ifdef __CUDA_ARCH__
  asm volatile("ld.relaxed.gpu.v2.b64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(at));
#else
  first = current(at[0]);
  second = current(at[1]);
#endif
}

/// A V in *cells* of 16 bytes, or in one of 8, which lie `stride` words apart. All bits set in a
/// word must mean NaN, which stays NaN.
template <class V>
class Letter {
 public:
  static_assert(sizeof(V) == 8 || sizeof(V) % 16 == 0);
  static constexpr int words = sizeof(V) / sizeof(Counter);
  static constexpr int cell_words = smaller(words, 2);

  /// Until it is fetched, a letter has arrived and is zero.
  SHOAL_DEVICE Letter() {
    for (Counter& word : bits_) word = ~Counter{0};
  }

  static SHOAL_DEVICE void post(Counter* at, int stride, const V& value) {
    Counter bits[words];
    __builtin_memcpy(bits, &value, sizeof(V));
    SHOAL_UNROLL(words)
    for (int w = 0; w < words; ++w) bits[w] = larger(~bits[w], Counter{1});
    SHOAL_UNROLL(words)
    for (int w = 0; w < words; w += cell_words, at += stride) {
      if constexpr (cell_words == 2) {
        publish_two(at, bits[w], bits[w + 1]);
      } else {
        publish(*at, bits[w]);
      }
    }
  }

  /// Reads what is there now. Nothing waits for the loads until `has_arrived`.
  SHOAL_DEVICE void fetch(Counter* at, int stride) {
    SHOAL_UNROLL(words)
    for (int w = 0; w < words; w += cell_words, at += stride) {
      if constexpr (cell_words == 2) {
        read_two(at, bits_[w], bits_[w + 1]);
      } else {
        bits_[w] = current(*at);
      }
    }
  }

  [[nodiscard]] SHOAL_DEVICE bool has_arrived() const {
    bool whole = true;
    SHOAL_UNROLL(words)
    for (int w = 0; w < words; ++w) whole = whole && bits_[w] != 0;
    return whole;
  }

  [[nodiscard]] SHOAL_DEVICE V value() const {
    Counter bits[words];
    SHOAL_UNROLL(words)
    for (int w = 0; w < words; ++w) bits[w] = ~bits_[w];
    V found;
    __builtin_memcpy(&found, bits, sizeof(V));
    return found;
  }

 private:
  Counter bits_[words];
};

}  // namespace shoal::gpu
