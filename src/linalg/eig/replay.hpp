// The parallel part of a QR sweep. The chase (chase.hpp) logs its steps, and they are replayed here
// on the rest of H and on Z, a lane to a row or column, with one load and one store for each step.
#pragma once

#include "linalg/eig/bulge.hpp"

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

/// Replays the steps from `begin` on along a row (from the right) or a column. The cursor is at the
/// line's entry `begin`.
template <class Team, int Depth, bool FromRight, class Entry, class T, Memory Where>
SHOAL_DEVICE void replay(const Stretch& stretch, const Entry* log, int begin,
                         Cursor<T, Where> line) {
  constexpr int carried = BulgeStep<T>::order - 1;
  struct Loaded {
    Entry entry;
    T* place;
    T value;
  };
  const auto apply = [](const Entry& entry, auto& x) {
    if constexpr (FromRight) {
      entry.step.from_right(x);
    } else {
      entry.step.from_left(x);
    }
  };

  T* places[carried];
  T carry[carried];
  SHOAL_UNROLL(2)
  for (int c = 0; c < carried; ++c) {
    places[c] = line.next();
    carry[c] = *places[c];
  }
  log += begin - stretch.begin;
  pipelined<Team, Depth>(
      begin, stretch.end, 1,
      [&](int) {
        T* place = line.next();
        return Loaded{*log++, place, *place};
      },
      [&](int, const Loaded& next) {
        T x[carried + 1];
        SHOAL_UNROLL(2)
        for (int c = 0; c < carried; ++c) x[c] = carry[c];
        x[carried] = next.value;
        apply(next.entry, x);
        *places[0] = x[0];
        SHOAL_UNROLL(2)
        for (int c = 0; c < carried; ++c) {
          carry[c] = x[c + 1];
          places[c] = c + 1 < carried ? places[carried - 1] : next.place;
        }
      });
  if (stretch.closes) apply(*log, carry);
  SHOAL_UNROLL(2)
  for (int c = 0; c < carried; ++c) *places[c] = carry[c];
}

/// Brings the parts of H that the chase left behind up to date.
template <class Team, class View, class Entry>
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

/// Multiplies rows first, first + step, ... of Z by the steps.
template <class Team, class View, class Entry>
SHOAL_DEVICE void replay_on_z(const View& z, int n, int first, int step, const Stretch& stretch,
                              const Entry* log) {
  constexpr int depth = View::memory == Memory::device && sizeof(typename View::Scalar) == 4 ? deep_depth<Team> : shallow_depth<Team>;
  SHOAL_UNROLL(1)
  for (int i = first; i < n; i += step) {
    replay<Team, depth, true>(stretch, log, stretch.begin, z.walk(i, stretch.begin, 0, 1));
  }
}

}  // namespace shoal::eig
