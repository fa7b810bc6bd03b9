// The serial part of an implicit QR sweep, whose latency bounds the whole iteration.
//
// Every lane holds the bulge in registers and makes each step for itself, so that none waits for
// another. Between them they apply it to the columns just ahead; the replay does the rest.
#pragma once

#include "linalg/eig/replay.hpp"
#include "linalg/eig/shifts.hpp"

namespace shoal::eig {

/// A sweep over rows lo to hi. The entries around the bulge are in registers, and stale in memory.
/// If `Narrow`, a team may have fewer lanes than a Stretch has steps.
template <class T, bool Narrow>
class Chase {
 public:
  [[nodiscard]] SHOAL_DEVICE bool finished() const { return k_ < 0; }

  /// Chooses the shift after `stalled` sweeps without deflation, and forms the bulge. h(hi + 1, hi)
  /// must exist and be zero, even in the last column.
  template <class View>
  SHOAL_DEVICE void start(const View& h, int lo, int hi, int stalled) {
    lo_ = lo;
    hi_ = hi;
    k_ = lo;
    first_bulge_column(h, lo, exceptional_shift_if_due(h, lo, hi, stalled, wilkinson_shift(h, hi)),
                       x_);
    unrolled<order - 1>([&](int c) {
      unrolled<order>([&](int r) { window_[c][r] = r <= c + 1 ? h(lo + r, lo + c) : T{0}; });
    });
  }

  /// Makes up to `capacity` steps, and the closing one if it is next. Lane 0 writes them to `log`,
  /// and every lane gets their Stretch, which the caller replays after a sync. With `whole` it
  /// covers all n rows and columns, else only the active block, which is enough for eigenvalues.
  template <concepts::Team Team, class View, class Entry>
  SHOAL_DEVICE Stretch advance(const Team& team, const View& h, int n, bool whole, int capacity,
                               Entry* log) {
    const int closing = hi_ - (order - 2);
    const int col_end = whole ? n : hi_ + 1;
    const Stretch stretch{.begin = k_,
                          .end = smaller(k_ + capacity, closing),
                          .closes = k_ + capacity >= closing,
                          .row_begin = whole ? 0 : lo_,
                          .col_begin = smaller(k_ + order + capacity, col_end),
                          .col_end = col_end};
    Places<View::memory> places{.beta = &h(k_, k_ > lo_ ? k_ - 1 : k_),
                                .row = {},
                                .newest = h.walk(k_, k_ + order - 1, 1, 1),
                                .mine = h.walk(k_, k_ + order + team.rank(), 1, 1),
                                .j = k_ + order + team.rank()};
    unrolled<order - 1>([&](int c) { places.row[c] = &h(k_, k_ + c); });

    // The inner loop makes each step while it applies the one before. To keep branches off that
    // chain, it leaves a step whose square is tiny to the outer loop.
    Step g;
    R beta;
    SHOAL_UNROLL(1)
    while (true) {
      beta = make_step(g, x_);
      if (k_ == stretch.end) break;
      R square;
      SHOAL_UNROLL(1)
      do {
        step(team, h, places, stretch.col_begin, g, beta, *log++);
        square = Step::square(x_);
        beta = g.make(x_, square);
      } while (++k_ < stretch.end && !is_tiny_square(square));
      if (!is_tiny_square(square)) break;
    }
    if (stretch.closes) close(team, h, places, stretch.col_begin, g, beta, *log);
    return stretch;
  }

 private:
  using R = Real<T>;
  using Step = BulgeStep<T>;
  static constexpr int order = Step::order;

  /// Where step k reads and writes: all in row k.
  template <Memory Where>
  struct Places {
    T* beta;  // column k - 1; a sweep's first step has none, and writes where its row then does
    T* row[order - 1];
    Cursor<T, Where> newest;  // column k + order - 1, which joins the window
    Cursor<T, Where> mine;    // this lane's first column beyond it
    int j;                    // its number, which spares a step the slow reading of the lane's rank
  };

  template <int N>
  static SHOAL_DEVICE void copy(const T* from, T* to) {
    unrolled<N>([&](int r) { to[r] = from[r]; });
  }

  /// Applies a step of N entries to the columns j, j + stride, ... below `reach`.
  template <int N, class View>
  SHOAL_DEVICE void update_columns(const View& h, const Step& g, int j, int stride,
                                   int reach) const {
    if (j >= reach) return;
    auto cursor = h.walk(k_, j, 0, stride);
    SHOAL_UNROLL(1)
    do {
      T* const place = cursor.next();
      T column[N];
      copy<N>(place, column);
      g.from_left(column);
      copy<N>(column, place);
      j += stride;
    } while (j < reach);
  }

  /// Step k. It finishes row k, except for this step's product from the right, which the replay
  /// applies.
  template <concepts::Team Team, class View, class Entry>
  SHOAL_DEVICE void step(const Team& team, const View& h, Places<View::memory>& places, int reach,
                         const Step& g, R beta, Entry& entry) {
    const int j = places.j++;
    team.sync();
    if constexpr (Narrow) update_columns<order>(h, g, j + team.size(), team.size(), reach);

    T* const newest = places.newest.next();
    T* mine = places.mine.next();
    if (j >= reach) mine = newest;
    T window[order][order];
    T column[order];
    copy<order>(newest, window[order - 1]);
    const R below = real(newest[order]);
    copy<order>(mine, column);
    team.sync();

    unrolled<order>([&](int c) {
      if (c + 1 < order) copy<order>(window_[c], window[c]);
      g.from_left(window[c]);
    });
    unrolled<order>([&](int r) {
      T row[order];
      if (r + 1 < order) {
        unrolled<order>([&](int c) { row[c] = window[c][r + 1]; });
        g.from_right(row);
      } else {
        g.spill(below, row);
      }
      x_[r] = row[0];
      unrolled<order - 1>([&](int c) { window_[c][r] = row[c + 1]; });
    });

    g.from_left(column);
    if (j < reach) copy<order>(column, mine);
    if (j == k_ + order) {
      entry.step = g;
      *reinterpret_cast<R*>(places.beta) = beta;
      unrolled<order - 1>([&](int c) { *places.row[c] = window[c][0]; });
      *newest = window[order - 1][0];
    }
    places.beta = places.row[0] + 1;
    if constexpr (order == 3) places.row[0] = places.row[1] + 1;
    places.row[order - 2] = newest + 1;
  }

  /// The closing step, on the block's last order - 1 rows. `g` serves as it is, since the bulge's
  /// last entry is zero by now.
  template <concepts::Team Team, class View, class Entry>
  SHOAL_DEVICE void close(const Team& team, const View& h, const Places<View::memory>& places,
                          int reach, const Step& g, R beta, Entry& entry) {
    constexpr int left = order - 1;
    T window[left][left];
    unrolled<left>([&](int c) {
      copy<left>(window_[c], window[c]);
      g.from_left(window[c]);
    });
    team.sync();
    update_columns<left>(h, g, hi_ + 1 + team.rank(), team.size(), reach);
    k_ = -1;
    if (team.rank() != 0) return;
    entry.step = g;
    *places.beta = T{beta};
    unrolled<left>([&](int c) { *places.row[c] = window[c][0]; });
    if constexpr (left == 2) {
      T row[left] = {window[0][1], window[1][1]};
      g.from_right(row);
      places.row[0][1] = row[0];
      places.row[1][1] = row[1];
    }
  }

  int lo_ = 0;
  int hi_ = 0;
  int k_ = -1;                       // the next step
  T x_[order] = {};                  // column k - 1, from row k down
  T window_[order - 1][order] = {};  // the columns from k on, from row k down
};

}  // namespace shoal::eig
