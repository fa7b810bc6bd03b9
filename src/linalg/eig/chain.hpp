// A sweep with many shifts: a tight chain of small bulges, all of which move in each step (Braman,
// Byers and Mathias 2002, part I).
//
// The bulges cut the window around them into tiles, each of which one lane multiplies from both
// sides. The lane of a diagonal tile also makes its bulge's next step, so a step needs one barrier.
#pragma once

#include <climits>

#include "linalg/eig/chain_stretch.hpp"
#include "linalg/eig/chain_tiles.hpp"

namespace shoal::eig {

/// One sweep over the active block, rows lo to hi.
template <class T>
class Chain {
 public:
  Chain() = default;

  /// The first bulge starts a step above `lo`, where it is formed.
  SHOAL_DEVICE Chain(int lo, int hi, int bulges)
      : lo_(lo), hi_(hi), bulges_(bulges), lead_(lo - 1) {}

  [[nodiscard]] SHOAL_DEVICE bool finished() const { return bulges_ == 0 || steps_left() <= 0; }

  /// The next steps, at most `capacity`, which is a multiple of `step_group`.
  [[nodiscard]] SHOAL_DEVICE ChainStretch next(int capacity) const {
    const int steps = smaller(capacity, (steps_left() + step_group - 1) / step_group * step_group);
    return {.begin = larger(tail(), lo_),
            .end = smaller(lead_ + steps + order, hi_ + 1),
            .lead = lead_,
            .steps = steps,
            .bulges = in_whole_groups(bulges_)};
  }

  /// Makes the steps of `next(capacity)` within their window, and writes them to `log`, which must
  /// be kept for the next call. `h` starts at the diagonal entry `origin`. The team is one lane, or
  /// has a warp and `chain_tiles` more. The caller syncs before; it syncs at the end.
  template <concepts::Team Team, class View>
  SHOAL_DEVICE void advance(const Team& team, const View& h, int origin, int capacity,
                            const Shifts<Real<T>>* shifts, ChainStep<T>* log) {
    const ChainStretch stretch = next(capacity);
    const int kept = capacity * stretch.bulges;
    const int none = kept + stretch.bulges;
    const bool resumes = lead_ >= lo_;
    for_lanes(team, 0, stretch.bulges, [&](int bulge) {
      log[bulge] = resumes ? log[kept + bulge] : ChainStep<T>::identity();
      log[kept + bulge] = ChainStep<T>::identity();
    });
    for_lanes(team, stretch.bulges, kept, [&](int k) { log[k] = ChainStep<T>::identity(); });
    if (team.rank() == 0) log[none] = ChainStep<T>::identity();

    const int lo = lo_ - origin;
    const int hi = hi_ - origin;
    const int begin = stretch.begin - origin;
    const int end = stretch.end - origin;
    const int lead = lead_ - origin;
    const int tiles = chain_tiles(bulges_, stretch.steps, order);
    const auto move = [&](int k, const Shifts<Real<T>>& own_shifts, ChainStep<T>* now) {
      if (static_cast<unsigned>(k - (lo - 1)) <= static_cast<unsigned>(hi - lo + 3 - order))
        move_bulge(h, k, lo, hi, own_shifts, now[0], now[stretch.bulges]);
    };
    // `k` is where the bulge of the tile's rows is, and `now` its step.
    const auto update = [&](const Place& place, int k, const ChainStep<T>* now) {
      const bool has_turned = k >= place.turn;
      const ChainStep<T>* const other = place.other < 0 ? now + place.other : log + none;
      update_tile(h, has_turned ? k - place.behind : k, has_turned ? k : k + place.ahead, begin,
                  end, has_turned ? *other : *now, has_turned ? *now : *other);
    };
    team.sync();

    if constexpr (Team::kind == TeamKind::lane) {
      for (int step = 0; step < stretch.steps; ++step) {
        ChainStep<T>* const now = log + step * stretch.bulges;
        for (int bulge = 0; bulge < bulges_; ++bulge)
          move(lead + step - order * bulge, shifts[bulge], now + bulge);
        for (int tile = 0; tile < tiles; ++tile) {
          const Place place = place_of(tile, stretch.steps, end);
          update(place, lead + step - order * place.bulge, now + place.bulge);
        }
      }
    } else {
      // The first warp has the diagonal, which is the critical path.
      const int tile = team.rank() - team.warp().size();
      const Place place = place_of(larger(tile, 0), stretch.steps, end);
      const int bulge = tile < 0 ? team.rank() : place.bulge;
      int role = team.rank() < bulges_ ? -1 : static_cast<int>(tile >= 0 && tile < tiles);
      forget(role);
      int k = lead - order * bulge;
      ChainStep<T>* now = log + bulge;
      int left = stretch.steps;
      SHOAL_UNROLL(1)
      do {
        if (role < 0) {
          move(k, shifts[bulge], now);
        } else if (role > 0) {
          update(place, k, now);
        }
        ++k;
        now += stretch.bulges;
        team.sync();
      } while (--left > 0);
    }
    lead_ += stretch.steps;
  }

 private:
  static constexpr int order = BulgeStep<T>::order;

  /// A tile off the diagonal, in the rows of a `bulge`. If it is ahead of the chain, it leaves the
  /// window at some step. It then turns into a tile behind the chain, in that bulge's columns.
  struct Place {
    int bulge;
    int ahead;   // from its rows to its columns
    int other;   // from `bulge` to that of its columns, if it has one: negative; else zero
    int turn;    // the bulge's step at which it turns
    int behind;  // from its rows to its columns after that
  };

  /// First come the tiles ahead of each bulge, then those between two.
  [[nodiscard]] SHOAL_DEVICE Place place_of(int tile, int steps, int end) const {
    const int lines = tiles_ahead(steps, order);
    const int which = tile / bulges_;
    const int bulge = tile - which * bulges_;
    if (which < lines) {
      const int ahead = order * (bulge + 1 + which);
      return {bulge, ahead, 0, end - ahead, order * (bulges_ - bulge + lines - 1 - which)};
    }
    // Each bulge is paired with the next half of them, taken as a circle.
    int other = bulge + 1 + which - lines;
    if (other >= bulges_) other -= bulges_;
    const int apart = larger(bulge - other, other - bulge);
    return {larger(bulge, other), order * apart, -apart, INT_MAX, 0};
  }

  [[nodiscard]] SHOAL_DEVICE int tail() const { return lead_ - order * (bulges_ - 1); }
  [[nodiscard]] SHOAL_DEVICE int steps_left() const { return hi_ - (order - 2) + 1 - tail(); }

  int lo_ = 0;
  int hi_ = 0;
  int bulges_ = 0;
  int lead_ = 0;  // the first bulge's next step
};

}  // namespace shoal::eig
