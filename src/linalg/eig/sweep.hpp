// One implicit QR sweep, in two parts.
//
// The chase is serial. Every lane holds the bulge in registers and makes each step for itself, so
// that none waits for another; between them they apply it to the columns just ahead. The steps go
// to a log. Replaying the log, on the other columns, on the rows above and on Z, is parallel, with
// one load and one store for each entry and step.
#pragma once

#include "linalg/eig/bulge.hpp"
#include "linalg/eig/shifts.hpp"

namespace shoal::eig {

/// A step in the log. Lanes that read one together get it in as few accesses as can be.
template <class T, bool Shared>
struct alignas(Shared ? 16 : sizeof(Real<T>)) LoggedStep {
  BulgeStep<T> step;
};

/// A run of consecutive steps. Step k acts on the indices from k up, and is entry k - begin of its log.
struct Stretch {
  int begin;
  int end;
  bool closes;    ///< whether the short step that ends the sweep follows, as step `end`
  int row_begin;  ///< the rows above the steps that need them start here
  int col_begin;  ///< the columns that the chase did not reach
  int col_end;
};

/// Replays the steps from `begin` on along a row (from the right) or a column, whose entries
/// `line(k)` refers to.
template <int Depth, bool FromRight, class Entry, class Line>
SHOAL_DEVICE void replay(const Stretch& stretch, const Entry* log, int begin, const Line& line) {
  using T = std::remove_reference_t<decltype(line(0))>;
  constexpr int carried = BulgeStep<T>::order - 1;
  const auto apply = [](const Entry& entry, auto& x) {
    if constexpr (FromRight) {
      entry.step.from_right(x);
    } else {
      entry.step.from_left(x);
    }
  };

  T carry[carried];
  SHOAL_UNROLL(2)
  for (int c = 0; c < carried; ++c) carry[c] = line(begin + c);
  pipelined<Depth>(
      begin, stretch.end, 1,
      [&](int k) { return Pair<Entry, T>{log[k - stretch.begin], line(k + carried)}; },
      [&](int k, const Pair<Entry, T>& next) {
        T x[carried + 1];
        SHOAL_UNROLL(2)
        for (int c = 0; c < carried; ++c) x[c] = carry[c];
        x[carried] = next.second;
        apply(next.first, x);
        line(k) = x[0];
        SHOAL_UNROLL(2)
        for (int c = 0; c < carried; ++c) carry[c] = x[c + 1];
      });
  if (stretch.closes) apply(log[stretch.end - stretch.begin], carry);
  SHOAL_UNROLL(2)
  for (int c = 0; c < carried; ++c) line(stretch.end + c) = carry[c];
}

/// Brings the parts of H that the chase left behind up to date.
template <class Team, class View, class Entry>
SHOAL_DEVICE void replay_on_h(const Team& team, const View& h, const Stretch& stretch,
                              const Entry* log) {
  using T = typename View::Scalar;
  constexpr int depth = smaller(load_depth<Team, View>, 4);
  for_lanes(team, stretch.row_begin, stretch.end + stretch.closes, [&](int i) {
    replay<depth, true>(stretch, log, larger(i, stretch.begin), [&](int k) -> T& { return h(i, k); });
  });
  // From the last lane down, as the first lanes had the rows.
  SHOAL_UNROLL(1)
  for (int j = stretch.col_begin + (team.size() - 1 - team.rank()); j < stretch.col_end;
       j += team.size()) {
    T* column = h.column(j);
    replay<depth, false>(stretch, log, stretch.begin, [&](int k) -> T& { return column[k]; });
  }
}

/// Multiplies rows first, first + step, ... of Z by the steps.
template <class Team, class View, class Entry>
SHOAL_DEVICE void replay_on_z(const View& z, int n, int first, int step, const Stretch& stretch,
                              const Entry* log) {
  using T = typename View::Scalar;
  constexpr int depth = smaller(load_depth<Team, View>, sizeof(T) == 4 ? 8 : 4);
  SHOAL_UNROLL(1)
  for (int i = first; i < n; i += step) {
    replay<depth, true>(stretch, log, stretch.begin, [&](int k) -> T& { return z(i, k); });
  }
}

/// The serial part of a sweep over rows lo to hi. The entries under the bulge are stale in memory.
template <class T>
class Chase {
 public:
  [[nodiscard]] SHOAL_DEVICE bool finished() const { return k_ < 0; }

  template <class View>
  SHOAL_DEVICE void start(const View& h, int lo, int hi, int stalled) {
    lo_ = lo;
    hi_ = hi;
    k_ = lo;
    first_bulge_column(h, lo, hi, stalled, x_);
    SHOAL_UNROLL(2)
    for (int c = 0; c < order - 1; ++c) {
      SHOAL_UNROLL(3)
      for (int r = 0; r < order; ++r) window_[c][r] = r <= c + 1 ? h(lo + r, lo + c) : T{0};
    }
  }

  /// Makes up to `capacity` steps, and the closing one if it is next. With `whole` they will go to
  /// all n rows and columns, else to the block alone, which is enough for its eigenvalues.
  template <class Team, class View, class Entry>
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
    SHOAL_UNROLL(1)
    for (; k_ < stretch.end; ++k_) step(team, h, stretch.col_begin, log[k_ - stretch.begin]);
    if (stretch.closes) {
      close(team, h, stretch.col_begin, log[k_ - stretch.begin]);
      k_ = -1;
    }
    return stretch;
  }

 private:
  using R = Real<T>;
  using Step = BulgeStep<T>;
  static constexpr int order = Step::order;

  template <int N>
  static SHOAL_DEVICE void load(const T* from, T (&x)[N]) {
    SHOAL_UNROLL(N)
    for (int r = 0; r < N; ++r) x[r] = from[r];
  }

  template <int N>
  static SHOAL_DEVICE void store(T* to, const T (&x)[N]) {
    SHOAL_UNROLL(N)
    for (int r = 0; r < N; ++r) to[r] = x[r];
  }

  /// Applies a step of N entries to the columns j, j + stride, ... below `reach`.
  template <int N, class View>
  SHOAL_DEVICE void update_columns(const View& h, const Step& g, int j, int stride, int reach) const {
    SHOAL_UNROLL(1)
    for (; j < reach; j += stride) {
      T column[N];
      load(&h(k_, j), column);
      g.from_left(column);
      store(&h(k_, j), column);
    }
  }

  template <class Team, class View, class Entry>
  SHOAL_DEVICE void step(const Team& team, const View& h, int reach, Entry& entry) {
    const int k = k_;
    T* const newest = &h(k, k + order - 1);
    T window[order][order];
    SHOAL_UNROLL(2)
    for (int c = 0; c < order - 1; ++c) load(window_[c], window[c]);
    load(newest, window[order - 1]);
    const R below = k + order <= hi_ ? real(newest[order]) : 0;
    // A lane's first column is loaded ahead of the long chain that makes the step.
    const int j = k + order + team.rank();
    T* const mine = &h(k, smaller(j, reach - 1));
    T column[order] = {};
    if (j < reach) load(mine, column);

    Step g;
    const R beta = g.make(x_);
    SHOAL_UNROLL(3)
    for (auto& window_column : window) g.from_left(window_column);
    g.from_left(column);
    if (j < reach) store(mine, column);

    // Row k is done here, but for this step from the right, which the replay gives it.
    SHOAL_UNROLL(3)
    for (int r = 0; r < order; ++r) {
      T row[order];
      if (r + 1 < order) {
        SHOAL_UNROLL(3)
        for (int c = 0; c < order; ++c) row[c] = window[c][r + 1];
        g.from_right(row);
      } else {
        g.spill(below, row);
      }
      x_[r] = row[0];
      SHOAL_UNROLL(2)
      for (int c = 1; c < order; ++c) window_[c - 1][r] = row[c];
    }

    update_columns<order>(h, g, j + team.size(), team.size(), reach);
    team.sync();
    if (team.rank() == 0) {
      entry.step = g;
      if (k > lo_) h(k, k - 1) = T{beta};
      SHOAL_UNROLL(3)
      for (int c = 0; c < order; ++c) h(k, k + c) = window[c][0];
    }
  }

  template <class Team, class View, class Entry>
  SHOAL_DEVICE void close(const Team& team, const View& h, int reach, Entry& entry) {
    constexpr int left = order - 1;
    const int k = k_;
    T x[left];
    T window[left][left];
    load(x_, x);
    Step g;
    const R beta = g.make(x);
    SHOAL_UNROLL(2)
    for (int c = 0; c < left; ++c) {
      load(window_[c], window[c]);
      g.from_left(window[c]);
    }
    update_columns<left>(h, g, hi_ + 1 + team.rank(), team.size(), reach);
    if (team.rank() != 0) return;
    entry.step = g;
    h(k, k - 1) = T{beta};
    SHOAL_UNROLL(2)
    for (int c = 0; c < left; ++c) h(k, k + c) = window[c][0];
    if constexpr (left == 2) {
      T row[left] = {window[0][1], window[1][1]};
      g.from_right(row);
      h(k + 1, k) = row[0];
      h(k + 1, k + 1) = row[1];
    }
  }

  int lo_ = 0;
  int hi_ = 0;
  int k_ = -1;                       // the next step
  T x_[order] = {};                  // column k - 1, from row k down
  T window_[order - 1][order] = {};  // the columns from k on, from row k down
};

}  // namespace shoal::eig
