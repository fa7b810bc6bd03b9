// The loops that distribute a matrix over a team's lanes. None of them syncs.
#pragma once

#include "core/views.hpp"
#include "platform/team.hpp"

namespace shoal {

/// Calls `body(i)` for each i below N, with a constant i: for arrays in registers.
template <int N, class Body>
SHOAL_DEVICE void unrolled(const Body& body) {
  if constexpr (N > 0) {
    SHOAL_UNROLL(N)
    for (int i = 0; i < N; ++i) body(i);
  }
}

/// Calls `body(i)` for each i in [begin, end) in order, on every lane.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void for_steps(const Team& /*team*/, int begin, int end, const Body& body) {
  if constexpr (constexpr int n = fixed_order<Team>; n > 0) {
    unrolled<n>([&](int i) {
      if (i >= begin && i < end) body(i);
    });
  } else {
    SHOAL_UNROLL(1)
    for (int i = begin; i < end; ++i) body(i);
  }
}

/// Calls `body(i)` once for each i in [begin, end), dealt cyclically to the lanes.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void for_lanes(const Team& team, int begin, int end, const Body& body) {
  if constexpr (Team::kind == TeamKind::lane) {
    for_steps(team, begin, end, body);
  } else {
    SHOAL_UNROLL(1)
    for (int i = begin + team.rank(); i < end; i += team.size()) body(i);
  }
}

/// Gives every lane the word whose bit b is `test(b)`, for each b below `count`, which is at most
/// 32. The team is at most a warp.
template <concepts::Team Team, class Test>
SHOAL_DEVICE unsigned bits_where(const Team& team, int count, const Test& test) {
  if constexpr (requires { team.votes(true); }) {
    return static_cast<unsigned>(team.votes(team.rank() < count && test(team.rank())));
  } else {
    unsigned bits = 0;
    for_lanes(team, 0, count, [&](int b) { bits |= static_cast<unsigned>(test(b)) << b; });
    return team_or(team, bits);
  }
}

/// `team_sum` for a real or a complex scalar.
template <concepts::Team Team, class T>
SHOAL_DEVICE T scalar_sum(const Team& team, T value) {
  if constexpr (is_complex_v<T>) {
    return {team_sum(team, value.re), team_sum(team, value.im)};
  } else {
    return team_sum(team, value);
  }
}

/// How many loads a lane keeps in flight. The larger a team, the fewer others hide its latency.
template <concepts::Team Team>
inline constexpr int shallow_depth = Team::kind == TeamKind::lane ? 1 : 4;

/// The same in a loop with registers to spare.
template <concepts::Team Team>
inline constexpr int deep_depth = Team::kind == TeamKind::block ? 8 : shallow_depth<Team>;

template <int Count, class Load, class Use>
SHOAL_DEVICE void load_then_use(int& i, int step, const Load& load, const Use& use) {
  decltype(load(0)) loaded[Count];
  SHOAL_UNROLL(Count)
  for (int u = 0; u < Count; ++u) loaded[u] = load(i + u * step);
  SHOAL_UNROLL(Count)
  for (int u = 0; u < Count; ++u) use(i + u * step, loaded[u]);
  i += Count * step;
}

/// For i = begin, begin + step, ... below end: `use(i, load(i))`, with `Depth` loads made ahead of
/// their uses. A compiler cannot do that itself where a use stores into the array being loaded.
template <concepts::Team Team, int Depth = shallow_depth<Team>, class Load, class Use>
SHOAL_DEVICE void pipelined(int begin, int end, int step, const Load& load, const Use& use) {
  if constexpr (fixed_order<Team> > 0) {
    for_steps(Team{}, begin, end, [&](int i) { use(i, load(i)); });
  } else {
    int i = begin;
    SHOAL_UNROLL(1)
    while (i + (Depth - 1) * step < end) load_then_use<Depth>(i, step, load, use);
    if constexpr (Depth > 4) {
      if (i + 3 * step < end) load_then_use<4>(i, step, load, use);
    }
    if constexpr (Depth > 2) {
      if (i + step < end) load_then_use<2>(i, step, load, use);
    }
    if constexpr (Depth > 1) {
      if (i < end) load_then_use<1>(i, step, load, use);
    }
  }
}

/// Two values that one `load` of `pipelined` returns.
template <class A, class B = A>
struct Pair {
  A first;
  B second;
};

/// `use(i, j, load(i, j))` for each entry of an n x n matrix. Neighbouring lanes take neighbours in
/// a row if `by_rows`, else in a column.
template <concepts::Team Team, class Load, class Use>
SHOAL_DEVICE void for_entries(const Team& team, int n, bool by_rows, const Load& load,
                              const Use& use) {
  if (fixed_order<Team> > 0) by_rows = true;
  for_lanes(team, 0, n, [&](int across) {
    pipelined<Team, 4>(
        0, n, 1,
        [&](int along) { return load(by_rows ? along : across, by_rows ? across : along); },
        [&](int along, auto value) {
          use(by_rows ? along : across, by_rows ? across : along, value);
        });
  });
}

/// Calls `body(team, a)` with a team and a view that allow run-time indices. A matrix in registers
/// is copied to local memory and back, so this is for rare paths.
template <concepts::Team Team, class View, class Body>
SHOAL_DEVICE void with_free_indexing(const Team& team, const View& a, const Body& body) {
  if constexpr (constexpr int n = fixed_order<Team>; n > 0) {
    typename View::Scalar entries[n * n];
    const View copy{entries, n};
    for_entries(team, n, true, a, [&](int i, int j, auto value) { copy(i, j) = value; });
    body(LaneTeam{}, copy);
    for_entries(team, n, true, copy, [&](int i, int j, auto value) { a(i, j) = value; });
  } else {
    body(team, a);
  }
}

}  // namespace shoal
