// An all-gather between the blocks of a matrix. The exchanges take turns in a ring, of which each
// half is cleared while the other is in use. No reader may be more than three exchanges behind a
// writer.
#pragma once

#include "linalg/reduction/resident_job.hpp"
#include "platform/gpu/letters.hpp"
#include "team/loops.hpp"

namespace shoal::reduction {

template <class T>
class Mailbox {
 public:
  SHOAL_DEVICE Mailbox(const blocked::Matrices& memory, std::int64_t item, int length)
      : words_(reinterpret_cast<Counter*>(memory.view<T>(item).data)), length_(length) {}

  SHOAL_DEVICE void post(int exchange, int i, const Pair<T>& letter) const {
    Letter::post(place_of(exchange, i), stride(), letter);
  }

  /// Waits for the letters from `begin` to `end`, and calls `use(i, letter)` as `for_lanes` would.
  template <concepts::Team Team, class Use>
  SHOAL_DEVICE void collect(const Team& team, int exchange, int begin, int end,
                            const Use& use) const {
    constexpr int depth = Letter::words > 2 ? 2 : 4;
    SHOAL_UNROLL(1)
    for (int i = begin + team.rank(); i < end; i += depth * team.size()) {
      const auto each = [&](const auto& visit) {
        unrolled<depth>([&](int u) {
          if (i + u * team.size() < end) visit(u, i + u * team.size());
        });
      };
      Letter letters[depth];
      for (bool waits = true; waits;) {
        each([&](int u, int own) { letters[u].fetch(place_of(exchange, own), stride()); });
        waits = false;
        each([&](int u, int) { waits = waits || !letters[u].has_arrived(); });
        if (waits) gpu::give_way();
      }
      each([&](int u, int own) { use(own, letters[u].value()); });
    }
    team.warp().sync();
  }

  /// For a block that has posted in this exchange, and whose letters are `first`, `first + step`...
  /// It syncs before it posts again.
  template <concepts::Team Team>
  SHOAL_DEVICE void tidy(const Team& team, int exchange, int first, int step) const {
    constexpr int half = ResidentJob::ring / 2;
    if (exchange % half == 3 && exchange > half) {
      const int other = exchange - 3 + half + team.rank() % half;
      for (int i = first + team.rank() / half * step; i < length_; i += team.size() / half * step) {
        unrolled<Letter::words>(
            [&](int w) { publish(place_of(other, i)[w / 2 * stride() + w % 2], Counter{0}); });
        fence();
      }
    }
    // By now it has read letters that the others posted after they had cleared that half.
    if (exchange % half == half - 1 && team.rank() == 0) fence();
  }

 private:
  using Letter = gpu::Letter<Pair<T>>;

  [[nodiscard]] SHOAL_DEVICE int stride() const { return Letter::cell_words * length_; }

  [[nodiscard]] SHOAL_DEVICE Counter* place_of(int exchange, int i) const {
    return words_ + ((exchange & (ResidentJob::ring - 1)) * Letter::words * length_ +
                     i * Letter::cell_words);
  }

  Counter* words_;
  int length_;
};

}  // namespace shoal::reduction
