// An all-gather between blocks through the L2 cache, with no flag or fence on the way: a word that
// is not zero has arrived. The exchanges take turns in a ring, of which each half is cleared while
// the other is in use. No reader may be more than three exchanges behind a writer.
#pragma once

#include "linalg/reduction/resident_job.hpp"
#include "platform/gpu/together.hpp"
#include "platform/signals.hpp"
#include "team/loops.hpp"

namespace shoal::reduction {

template <class T>
class Mailbox {
 public:
  SHOAL_DEVICE Mailbox(const blocked::Matrices& memory, std::int64_t item, int length)
      : words_(reinterpret_cast<Counter*>(memory.view<T>(item).data)), length_(length) {}

  SHOAL_DEVICE void post(int exchange, int i, const Pair<T>& letter) const {
    Counter bits[width];
    __builtin_memcpy(bits, &letter, sizeof(letter));
    // Only a NaN has all its bits set, and it stays one.
    unrolled<width>([&](int w) { publish(word(exchange, w, i), larger(~bits[w], Counter{1})); });
  }

  /// Waits for the letters from `begin` to `end`, and calls `use(i, letter)` as `for_lanes` would.
  template <concepts::Team Team, class Use>
  SHOAL_DEVICE void collect(const Team& team, int exchange, int begin, int end,
                            const Use& use) const {
    constexpr int depth = width > 2 ? 2 : 4;
    SHOAL_UNROLL(1)
    for (int i = begin + team.rank(); i < end; i += depth * team.size()) {
      Counter bits[depth][width];
      for (bool waits = true; waits;) {
        unrolled<depth * width>([&](int k) {
          const int own = i + k / width * team.size();
          bits[k / width][k % width] = own < end ? current(word(exchange, k % width, own)) : 1;
        });
        waits = false;
        unrolled<depth * width>([&](int k) { waits = waits || bits[k / width][k % width] == 0; });
        if (waits) gpu::give_way();
      }
      unrolled<depth>([&](int u) {
        unrolled<width>([&](int w) { bits[u][w] = ~bits[u][w]; });
        Pair<T> letter;
        __builtin_memcpy(&letter, bits[u], sizeof(letter));
        if (i + u * team.size() < end) use(i + u * team.size(), letter);
      });
    }
  }

  /// For a block that has posted in this exchange, and whose letters are `first`, `first + step`...
  /// It syncs before it posts again.
  template <concepts::Team Team>
  SHOAL_DEVICE void tidy(const Team& team, int exchange, int first, int step) const {
    constexpr int half = ResidentJob::ring / 2;
    if (exchange % half == 3 && exchange > half) {
      const int other = exchange - 3 + half + team.rank() % half;
      for (int i = first + team.rank() / half * step; i < length_; i += team.size() / half * step) {
        unrolled<width>([&](int w) { publish(word(other, w, i), Counter{0}); });
        fence();
      }
    }
    // By now it has read letters that the others posted after they had cleared that half.
    if (exchange % half == half - 1 && team.rank() == 0) fence();
  }

 private:
  static constexpr int width = sizeof(Pair<T>) / sizeof(Counter);

  [[nodiscard]] SHOAL_DEVICE Counter& word(int exchange, int w, int i) const {
    return words_[((exchange & (ResidentJob::ring - 1)) * width + w) * length_ + i];
  }

  Counter* words_;
  int length_;
};

}  // namespace shoal::reduction
