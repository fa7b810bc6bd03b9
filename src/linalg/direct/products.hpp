// Where the arithmetic is: each line that a team shares out meets a band that all its lanes read.
#pragma once

#include "linalg/direct/tiles.hpp"
#include "platform/team.hpp"
#include "team/scaling.hpp"

namespace shoal::direct {

/// One line, and the lanes that take turns at its tiles.
template <concepts::Team Team>
struct Share {
  Team team;
  int line;            ///< always in range
  bool active = true;  ///< if not, these lanes only take part in the sums
  int turn = 0;
  int sharers = 1;
  int spacing = 1;  ///< of the sharers in their warp

  [[nodiscard]] SHOAL_DEVICE bool leads() const { return active && turn == 0; }

  /// `use(t, load(t))` for this lane's part of the tiles [begin, end).
  template <class Tile, class Load, class Use>
  SHOAL_DEVICE void steps(int begin, int end, const Load& load, const Use& use) const {
    constexpr int depth = Team::kind == TeamKind::lane || sizeof(Tile) > packet_bytes ? 1 : 2;
    pipelined<Team, depth>(begin + turn, active ? end : 0, sharers, load, use);
  }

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

/// Calls `body(share)` for each line in [begin, end). Lines that are few, and have enough `tiles`,
/// get several lanes each. Those are far apart in a warp, so that its neighbours read alike.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void for_lines(const Team& team, int begin, int end, [[maybe_unused]] int tiles,
                            const Body& body) {
  if constexpr (Team::kind == TeamKind::lane) {
    for_steps(team, begin, end, [&](int line) { body(Share<Team>{team, line}); });
  } else {
    const Team warp = team.within_warp();
    const int spare = highest_bit(team.size()) - highest_bit(2 * larger(end - begin - 1, 0) + 1);
    const int shift = larger(smaller(spare, highest_bit(smaller(tiles / 2, warp.size()) | 1)), 0);
    const int spacing = warp.size() >> shift;
    const int turn = warp.rank() >> (highest_bit(warp.size()) - shift);
    SHOAL_UNROLL(1)
    for (int base = begin + ((team.rank() - warp.rank()) >> shift); base < end;
         base += team.size() >> shift) {
      const int line = base + (warp.rank() & (spacing - 1));
      body(Share<Team>{team, smaller(line, end - 1), line < end, turn, 1 << shift, spacing});
    }
  }
}

/// Adds to `sums`, or takes from them, this lane's part of the products of `own` with each line of
/// the band or with its conjugate.
template <bool Conjugate, bool Subtract, concepts::Team Team, class View, class Tile>
SHOAL_DEVICE Tile add_products(const Share<Team>& share, const Band<View>& band, const Tile* own,
                               int begin, int end, Tile sums) {
  using Loaded = Pair<typename View::Square, Tile>;
  share.template steps<Tile>(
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

/// Adds to `own` the lines of the band, times their `weights`.
template <concepts::Team Team, class View, class Tile>
SHOAL_DEVICE void add_lines(const Share<Team>& share, const Band<View>& band, const Tile& weights,
                            Tile* own, int begin, int end) {
  using Loaded = Pair<typename View::Square, Tile>;
  share.template steps<Tile>(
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
  if (team.rank() < lanes.size()) body(lanes);
  team.sync();
}

template <concepts::Team Team, class View>
SHOAL_DEVICE void swap_lines(const Team& team, const View& a, int i, int j, int tiles) {
  auto* const x = a[i];
  auto* const y = a[j];
  for_lanes(team, 0, tiles, [&](int t) { swap_values(x[t], y[t]); });
}

/// The range of this lane's part of the first `lines`. It reads
/// several lines `Abreast`, so as not to wait for each load.
template <int Abreast, concepts::Team Team, class View>
SHOAL_DEVICE auto range_of_lines(const Team& team, const View& a, int lines, int length) {
  using Tile = typename View::Tile;
  const int tiles = View::tiles_in(length);
  const int apart = (lines + Abreast - 1) / Abreast;
  Range<typename View::Scalar> ranges[Abreast];
  for_lines(team, 0, apart, tiles, [&](const auto& share) {
    const Tile* own[Abreast];
    unrolled<Abreast>([&](int k) { own[k] = a[smaller(share.line + k * apart, lines - 1)]; });
    const auto add = [&](int t, int) {
      unrolled<Abreast>([&](int k) {
        const Tile tile = own[k][t];
        unrolled<View::width>([&](int u) { ranges[k].add(tile[u]); });
      });
    };
    pipelined<Team, 1>(
        share.turn, share.active ? tiles : 0, share.sharers, [](int) { return 0; }, add);
  });
  unrolled<Abreast - 1>([&](int k) { ranges[0].add(ranges[k + 1]); });
  return ranges[0];
}

/// Replaces each entry of the first `lines` by its conjugate.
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
