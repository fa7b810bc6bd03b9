// An all-gather between the blocks of a matrix. The exchanges take turns in a ring, of which each
// half is cleared while the other is in use. No reader may be more than three exchanges behind a
// writer.
#pragma once

#include "linalg/blocked/matrices.hpp"
#include "platform/gpu/letters.hpp"
#include "team/loops.hpp"

namespace shoal::reduction {

/// It has a letter for each row, and a reader wants `Rows` neighbouring ones.
template <class T, int Rows, int Ring>
class Mailbox {
 public:
  SHOAL_DEVICE Mailbox(const blocked::Matrices& memory, std::int64_t item, int readers)
      : words_(reinterpret_cast<Counter*>(memory.view<T>(item).data)), readers_(readers) {}

  SHOAL_DEVICE void post(int exchange, unsigned i, const Pair<T>& letter) const {
    Letter::post(place_of(exchange, i / Rows, i % Rows), stride(), letter);
  }

  /// Waits for those of a reader's letters that are `wanted(r)`. The others are zero. Syncs the
  /// warp.
  template <class Wanted>
  SHOAL_DEVICE void collect(int exchange, int reader, const Wanted& wanted,
                            Pair<T> (&found)[Rows]) const {
    Letter letters[Rows];
    for (bool waits = true; waits;) {
      unrolled<Rows>([&](int r) {
        if (wanted(r)) letters[r].fetch(place_of(exchange, reader, r), stride());
      });
      waits = false;
      unrolled<Rows>([&](int r) { waits |= !letters[r].has_arrived(); });
      if (waits) gpu::give_way();
    }
    gpu::WarpTeam().sync();
    unrolled<Rows>([&](int r) { found[r] = letters[r].value(); });
  }

  /// For a block that has posted in this exchange, and whose letters are `first`, `first + step`...
  /// It syncs before it posts again.
  template <concepts::Team Team>
  SHOAL_DEVICE void tidy(const Team& team, int exchange, int first, int step) const {
    constexpr int half = Ring / 2;
    if ((exchange & 3) != 3) return;
    if (exchange % half == 3 && exchange > half) {
      const int other = exchange - 3 + half + team.rank() % half;
      const int begin = first + team.rank() / half * step;
      for (int i = begin; i < readers_ * Rows; i += team.size() / half * step) {
        unrolled<Letter::words>([&](int w) {
          publish(place_of(other, i / Rows, i % Rows)[w / 2 * stride() + w % 2], Counter{0});
        });
      }
      if (begin < readers_ * Rows) fence();
    }
    // By now it has read letters that the others posted after they had cleared that half.
    if (exchange % half == half - 1 && team.rank() == 0) fence();
  }

 private:
  using Letter = gpu::Letter<Pair<T>>;

  [[nodiscard]] SHOAL_DEVICE int stride() const { return Letter::cell_words * readers_; }

  [[nodiscard]] SHOAL_DEVICE Counter* place_of(int exchange, unsigned reader, unsigned r) const {
    const unsigned line = (exchange & (Ring - 1)) * Rows + r;
    return words_ + (line * Letter::words * readers_ + reader * Letter::cell_words);
  }

  Counter* words_;
  int readers_;
};

}  // namespace shoal::reduction
