// The inner loops of the on-chip factorizations: rank-k updates and dot products, where k is the
// tile width (at most 4). Each lane works on its own line, and all read the same k lines, a `Band`.
#pragma once

#include "linalg/direct/tiles.hpp"
#include "platform/team.hpp"
#include "team/scaling.hpp"

namespace shoal::direct {

/// The lanes of a warp that work on one line. They take its tiles in round robin.
template <concepts::Team Team>
struct LineGroup {
  Team team;
  int line;            ///< always in range
  bool active = true;  ///< if not, these lanes only take part in reductions
  int rank = 0;        ///< of this lane in the group
  int size = 1;
  int spacing = 1;  ///< the distance between the group's lanes in their warp

  [[nodiscard]] SHOAL_DEVICE bool leads() const { return active && rank == 0; }

  /// `use(t, load(t))` for this lane's part of the tiles [begin, end).
  template <class Tile, class Load, class Use>
  SHOAL_DEVICE void steps(int begin, int end, const Load& load, const Use& use) const {
    constexpr int depth = Team::kind == TeamKind::lane || sizeof(Tile) > packet_bytes ? 1 : 2;
    pipelined<Team, depth>(begin + rank, active ? end : 0, size, load, use);
  }

  /// Every lane of the warp calls this, and gets the sum over its group.
  template <class Tile>
  [[nodiscard]] SHOAL_DEVICE Tile sum(const Tile& value) const {
    if constexpr (Team::kind == TeamKind::lane) {
      return value;
    } else {
      return team.reduce_in_warp(value, spacing,
                                 [](const Tile& x, const Tile& y) { return x + y; });
    }
  }

  SHOAL_DEVICE void sync() const {
    if constexpr (Team::kind != TeamKind::lane) Team::sync_warp();
  }
};

/// Calls `body(group)` for each line in [begin, end), and does not sync. If the lines are few and
/// have enough `tiles`, each gets several lanes. Those are spread across the warp, so that
/// neighbouring lanes read the same tile of the band.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void for_lines(const Team& team, int begin, int end, [[maybe_unused]] int tiles,
                            const Body& body) {
  if constexpr (Team::kind == TeamKind::lane) {
    for_steps(team, begin, end, [&](int line) { body(LineGroup<Team>{team, line}); });
  } else {
    const Team warp = team.within_warp();
    const int spare = highest_bit(team.size()) - highest_bit(2 * larger(end - begin - 1, 0) + 1);
    const int shift = larger(smaller(spare, highest_bit(smaller(tiles / 2, warp.size()) | 1)), 0);
    const int spacing = warp.size() >> shift;
    const int rank = warp.rank() >> (highest_bit(warp.size()) - shift);
    SHOAL_UNROLL(1)
    for (int base = begin + ((team.rank() - warp.rank()) >> shift); any_team(team, base < end);
         base += team.size() >> shift) {
      const int line = base + (warp.rank() & (spacing - 1));
      body(LineGroup<Team>{team, smaller(line, end - 1), line < end, rank, 1 << shift, spacing});
    }
  }
}

/// Returns `sums` plus (or minus) the dot products of the line `own` with each line of the band (or
/// its conjugate), over this lane's tiles in [begin, end). `group.sum` completes them.
template <bool Conjugate, bool Subtract, concepts::Team Team, class View, class Tile>
SHOAL_DEVICE Tile add_dot_products(const LineGroup<Team>& group, const Band<View>& band,
                                   const Tile* own, int begin, int end, Tile sums) {
  using Loaded = Pair<typename View::Square, Tile>;
  group.template steps<Tile>(
      begin, end, [&](int t) { return Loaded{band.get(t), own[t]}; },
      [&](int, const Loaded& loaded) {
        unrolled<View::width>([&](int w) {
          unrolled<View::width>([&](int u) {
            const auto entry = Subtract ? -loaded.first[u][w] : loaded.first[u][w];
            sums[u] = multiply_add(Conjugate ? conj(entry) : entry, loaded.second[w], sums[u]);
          });
        });
      });
  return sums;
}

/// One line of a rank-k update: own += sum over u of weights[u] * band[u], in the tiles [begin,
/// end). Does not sync.
template <concepts::Team Team, class View, class Tile>
SHOAL_DEVICE void rank_k_update(const LineGroup<Team>& group, const Band<View>& band,
                                const Tile& weights, Tile* own, int begin, int end) {
  using Loaded = Pair<typename View::Square, Tile>;
  group.template steps<Tile>(
      begin, end, [&](int t) { return Loaded{band.get(t), own[t]}; },
      [&](int t, const Loaded& loaded) {
        Tile sum = loaded.second;
        unrolled<View::width>([&](int u) { sum = sum.plus(weights[u], loaded.first[u]); });
        own[t] = sum;
      });
}

/// Runs `body(lanes)` on the first warp of a block if `narrow`, else on the whole team, and syncs.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void on_panel_lanes(const Team& team, bool narrow, const Body& body) {
  const Team lanes = within_warp(team, narrow);
  if (any_team(team, team.rank() < lanes.size())) body(lanes);
  team.sync();
}

/// Swaps the first `tiles` of lines i and j. The caller syncs before and after.
template <concepts::Team Team, class View>
SHOAL_DEVICE void swap_lines(const Team& team, const View& a, int i, int j, int tiles) {
  auto* const x = a[i];
  auto* const y = a[j];
  for_lanes(team, 0, tiles, [&](int t) { swap_values(x[t], y[t]); });
}

/// Returns the range of magnitudes in this lane's share of the first `lines`, not reduced over the
/// team. It zeroes the gaps between those on chip, to read them as one run. The caller syncs
/// before.
template <concepts::Team Team, class View>
SHOAL_DEVICE auto range_of_lines(const Team& team, const View& a, int lines, int length) {
  using T = typename View::Scalar;
  Range<T> range;
  if constexpr (fixed_order<Team> > 0) {
    for_steps(team, 0, lines,
              [&](int i) { for_steps(team, 0, length, [&](int j) { range.add(a(i, j)); }); });
  } else {
    constexpr int size = View::width == 1 ? 1 : packet_size<T>;
    using Unit = Tile<T, size>;
    const int used = View::tiles_in(length) * View::width / size;
    const int stride = a.stride / size;
    const int far = View::memory == Memory::device ? smaller(a.far_lines, lines) : 0;
    if (lines - far > 1 && stride > used) {
      for_lanes(team, far, lines, [&](int i) {
        for_steps(team, used, stride,
                  [&](int k) { reinterpret_cast<Unit*>(a[i])[k] = Unit::zero(); });
      });
      team.sync();
    }
    const auto add_run = [&](int begin, int end) {
      const auto* const run = reinterpret_cast<const Unit*>(a[begin]);
      pipelined<Team, 4>(
          team.rank(), (end - begin - 1) * stride + used, team.size(),
          [&](int k) { return run[k]; },
          [&](int, const Unit& unit) { unrolled<size>([&](int u) { range.add(unit[u]); }); });
    };
    for_steps(team, 0, far, [&](int i) { add_run(i, i + 1); });
    if (far < lines) add_run(far, lines);
  }
  return range;
}

/// Conjugates the first `lines` in place. The caller syncs before and after.
template <concepts::Team Team, class View>
SHOAL_DEVICE void conjugate_lines(const Team& team, const View& a, int lines, int length) {
  using Tile = typename View::Tile;
  for_lanes(team, 0, lines, [&](int i) {
    for_steps(team, 0, View::tiles_in(length), [&](int t) {
      const Tile tile = a[i][t];
      a[i][t] = Tile::of([&](int u) { return conj(tile[u]); });
    });
  });
}

}  // namespace shoal::direct
