// The loops that share a matrix out among a team's lanes.
#pragma once

#include "core/views.hpp"
#include "platform/lane_team.hpp"

namespace shoal {

/// Calls `body(i)` once for each i in [begin, end), on one lane or another.
template <class Team, class Body>
SHOAL_DEVICE void for_lanes(const Team& team, int begin, int end, const Body& body) {
  SHOAL_UNROLL(1)
  for (int i = begin + team.rank(); i < end; i += team.size()) body(i);
}

/// How many loads a lane keeps in flight in a view.
template <class Team, class View>
inline constexpr int load_depth = Team::kind == TeamKind::lane ? 1
                                  : View::memory == Memory::device && sizeof(typename View::Scalar) <= 8 ? 8
                                                                                                         : 4;

/// For i = begin, begin + step, ... below end: `use(i, load(i))`, with `Depth` loads made ahead of
/// their uses. A compiler cannot do that itself where a use stores into the array being loaded.
template <int Depth, class Load, class Use>
SHOAL_DEVICE void pipelined(int begin, int end, int step, const Load& load, const Use& use) {
  int i = begin;
  if constexpr (Depth > 1) {
    SHOAL_UNROLL(1)
    for (; i + (Depth - 1) * step < end; i += Depth * step) {
      decltype(load(0)) loaded[Depth];
      SHOAL_UNROLL(Depth)
      for (int u = 0; u < Depth; ++u) loaded[u] = load(i + u * step);
      SHOAL_UNROLL(Depth)
      for (int u = 0; u < Depth; ++u) use(i + u * step, loaded[u]);
    }
    pipelined<Depth / 2>(i, end, step, load, use);
  } else {
    SHOAL_UNROLL(1)
    for (; i < end; i += step) use(i, load(i));
  }
}

/// Two loads of one round of `pipelined`.
template <class A, class B = A>
struct Pair {
  A first;
  B second;
};

/// `use(i, j, load(i, j))` for each entry of an n x n matrix. Neighbouring lanes take neighbours in
/// a row if `by_rows`, else in a column.
template <class Team, class Load, class Use>
SHOAL_DEVICE void for_entries(const Team& team, int n, bool by_rows, const Load& load,
                              const Use& use) {
  constexpr int depth = Team::kind == TeamKind::block ? 4 : 2;
  for_lanes(team, 0, n, [&](int across) {
    pipelined<depth>(
        0, n, 1, [&](int along) { return load(by_rows ? along : across, by_rows ? across : along); },
        [&](int along, auto value) {
          use(by_rows ? along : across, by_rows ? across : along, value);
        });
  });
}

}  // namespace shoal
