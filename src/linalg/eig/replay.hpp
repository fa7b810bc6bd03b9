// The parallel part of a QR sweep. The chase (chase.hpp) logs its steps, and they are replayed here
// on the rest of H and on Z, a lane to a row or column, with one load and one store for each step.
#pragma once

#include "linalg/eig/bulge.hpp"

namespace shoal::eig {

/// A step in the log. If lanes share it, it is aligned for vector loads.
template <class T, bool Shared>
struct alignas(Shared ? 16 : sizeof(Real<T>)) LoggedStep {
  BulgeStep<T> step;
};

/// A run of consecutive steps. Step k acts on indices k and up, and is log entry k - begin.
struct Stretch {
  int begin;
  int end;
  bool closes;    ///< whether the short step that ends the sweep follows, as step `end`
  int row_begin;  ///< the rows above the steps that need them start here
  int col_begin;  ///< the columns that the chase did not reach
  int col_end;
};

/// Replays the steps from `begin` on along rows (from the right) or a column. The cursor is at a
/// line's entry `begin`. A second line, `apart` entries away, shares its loads of the log.
template <concepts::Team Team, int Depth, bool FromRight, int Lines = 1, class Entry, class T,
          Memory Where>
SHOAL_DEVICE void replay(const Stretch& stretch, const Entry* log, int begin, Cursor<T, Where> line,
                         int apart = 0) {
  constexpr int carried = BulgeStep<T>::order - 1;
  struct Slice {
    T* place;
    T values[Lines];
  };
  const auto load = [&] {
    Slice slice{line.next(), {}};
    unrolled<Lines>([&](int l) { slice.values[l] = slice.place[l * apart]; });
    return slice;
  };
  const auto store = [&](const Slice& slice) {
    unrolled<Lines>([&](int l) { slice.place[l * apart] = slice.values[l]; });
  };
  const auto apply = [&]<int N>(const Entry& entry, Slice(&slices)[N]) {
    unrolled<Lines>([&](int l) {
      T x[N];
      unrolled<N>([&](int c) { x[c] = slices[c].values[l]; });
      if constexpr (FromRight) {
        entry.step.from_right(x);
      } else {
        entry.step.from_left(x);
      }
      unrolled<N>([&](int c) { slices[c].values[l] = x[c]; });
    });
  };

  Slice carry[carried];
  unrolled<carried>([&](int c) { carry[c] = load(); });
  log += begin - stretch.begin;
  pipelined<Team, Depth>(
      begin, stretch.end, 1, [&](int) { return Pair<Entry, Slice>{*log++, load()}; },
      [&](int, const Pair<Entry, Slice>& next) {
        Slice slices[carried + 1];
        unrolled<carried>([&](int c) { slices[c] = carry[c]; });
        slices[carried] = next.second;
        apply(next.first, slices);
        store(slices[0]);
        unrolled<carried>([&](int c) { carry[c] = slices[c + 1]; });
      });
  if (stretch.closes) apply(*log, carry);
  unrolled<carried>([&](int c) { store(carry[c]); });
}

/// Applies the logged steps to the rows and columns of H that the chase left out. The caller syncs
/// before and after.
template <concepts::Team Team, class View, class Entry>
SHOAL_DEVICE void replay_on_h(const Team& team, const View& h, const Stretch& stretch,
                              const Entry* log) {
  constexpr int depth = shallow_depth<Team>;
  for_lanes(team, stretch.row_begin, stretch.end + stretch.closes, [&](int i) {
    const int begin = larger(i, stretch.begin);
    replay<Team, depth, true>(stretch, log, begin, h.walk(i, begin, 0, 1));
  });
  // From the last lane down, as the first lanes had the rows.
  SHOAL_UNROLL(1)
  for (int j = stretch.col_begin + (team.size() - 1 - team.rank()); j < stretch.col_end;
       j += team.size()) {
    replay<Team, depth, false>(stretch, log, stretch.begin, h.walk(stretch.begin, j, 1, 0));
  }
}

/// On one lane: multiplies rows first, first + step, ... of Z by the logged steps. Does not sync.
template <concepts::Team Team, class View, class Entry>
SHOAL_DEVICE void replay_on_z(const View& z, int n, int first, int step, const Stretch& stretch,
                              const Entry* log) {
  // A team narrower than a warp has several rows for each lane.
  constexpr int lines = Team::kind == TeamKind::block ? 1 : 2;
  constexpr int depth = larger(shallow_depth<Team> / lines, 1);
  SHOAL_UNROLL(1)
  for (int i = first; i < n; i += lines * step) {
    replay<Team, depth, true, lines>(stretch, log, stretch.begin, z.walk(i, stretch.begin, 0, 1),
                                     i + step < n ? step : 0);
  }
}

}  // namespace shoal::eig
