// QR with column pivoting (geqp3). Each step sums the norms afresh while it updates the columns, so
// there is no downdating to go wrong.
#pragma once

#include "linalg/direct/candidate.hpp"
#include "linalg/qr/column.hpp"

namespace shoal::qr {

/// The search for the longest column, on squared norms under a common scale.
template <class View>
struct PivotSearch {
  using R = Real<typename View::Scalar>;
  using Tile = typename View::Tile;
  using Square = direct::Tile<R, 1>;

  direct::Candidate<R> best{0, 0};
  R scale = 1;

  [[nodiscard]] SHOAL_DEVICE Square add(Square sum, const Tile& tile) const {
    unrolled<View::width>([&](int w) { sum[0] += abs_squared(tile[w] * scale); });
    return sum;
  }

  template <concepts::Team Team>
  SHOAL_DEVICE void offer(const direct::LineGroup<Team>& group, Square sum) {
    sum = group.sum(sum);
    if (group.active) best.offer(sum[0], group.line);
  }

  /// Every lane gets the index of the longest column of the trailing matrix from (j, j). Norms that
  /// left the safe range are summed again with a new scale. The caller syncs before.
  template <concepts::Team Team>
  SHOAL_DEVICE int longest(const Team& team, const View& a, int rows, int cols, int j) {
    const direct::Candidate<R> found = best.best_of(team);
    const bool safe = is_safe_square(found.size());
    if (!any_team(team, !safe)) return found.index;

    const int tiles = View::tiles_in(rows);
    const auto for_tiles = [&](const auto& group, const auto& body) {
      pipelined<Team, 1>(
          View::tile_of(j) + group.rank, group.active ? tiles : 0, group.size,
          [&](int t) { return below<View>(a[group.line], t, j - 1); },
          [&](int, const Tile& tile) { body(tile); });
    };
    R peak = 0;
    direct::for_lines(team, j, cols, tiles, [&](const auto& group) {
      for_tiles(group, [&](const Tile& tile) {
        unrolled<View::width>([&](int w) { peak = larger(peak, abs_max(tile[w])); });
      });
    });
    peak = team_max(team, peak);
    if (!safe) scale = unit_scale(peak);
    best = {0, j};
    direct::for_lines(team, j, cols, tiles, [&](const auto& group) {
      Square sum{};
      for_tiles(group, [&](const Tile& tile) { sum = add(sum, tile); });
      offer(group, sum);
    });
    const int again = best.best_of(team).index;
    return safe ? found.index : again;
  }
};

/// Applies the adjoint of reflector j to the columns after it, and offers their remaining norms to
/// the search.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reflect_and_measure(const Team& team, const View& a, int rows, int cols, int j,
                                      T tau, PivotSearch<View>& search) {
  using Tile = typename View::Tile;
  using Loaded = Pair<Tile>;
  constexpr int width = View::width;
  const int head = View::tile_of(j);
  const int tiles = View::tiles_in(rows);
  const int diagonal = j - head * width;
  const Tile* const v = a[j];
  // The first tile of the reflector, with its 1.
  const Tile stored = below<View>(v, head, j);
  const Tile top =
      Tile::of([&](int w) { return stored[w] + T{static_cast<Real<T>>(w == diagonal)}; });
  search.best = {0, j + 1};
  direct::for_lines(team, j + 1, cols, tiles - head, [&](const auto& group) {
    Tile* const own = a[group.line];
    const auto load = [&](int t) { return Loaded{v[t], own[t]}; };
    Tile old = Tile::zero();
    if (group.leads()) old = own[head];
    Tile sums = Tile::of([&](int w) { return w >= diagonal ? conj(top[w]) * old[w] : T{0}; });
    group.template steps<Tile>(head + 1, tiles, load, [&](int, const Loaded& x) {
      sums = Tile::of([&](int w) { return multiply_add(conj(x.first[w]), x.second[w], sums[w]); });
    });
    direct::Tile<T, 1> product{sums[0]};
    unrolled<width - 1>([&](int w) { product[0] = product[0] + sums[w + 1]; });
    const T weight = -(conj(tau) * group.sum(product)[0]);

    typename PivotSearch<View>::Square square{};
    if (group.leads()) {
      const Tile updated = old.plus(weight, top);
      own[head] = Tile::of([&](int w) { return w >= diagonal ? updated[w] : old[w]; });
      square =
          search.add(square, Tile::of([&](int w) { return w > diagonal ? updated[w] : T{0}; }));
    }
    group.template steps<Tile>(head + 1, tiles, load, [&](int t, const Loaded& x) {
      const Tile updated = x.second.plus(weight, x.first);
      own[t] = updated;
      square = search.add(square, updated);
    });
    search.offer(group, square);
  });
}

/// Leaves R, the reflectors and `tau` as `factor` does, and each column's original 0-based index in
/// `order`. If `has_pinned`, a nonzero in `order` on entry moves that column to the front. The
/// caller syncs before. It syncs at the end.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void factor_pivoted(const Team& team, const View& a, int rows, int cols, T* tau,
                                 int* order, bool has_pinned, bool warp_panel) {
  // Until its turn, a pinned column's index is kept as its complement.
  for_lanes(team, 0, cols, [&](int j) { order[j] = has_pinned && order[j] != 0 ? ~j : j; });
  team.sync();
  int pinned = has_pinned ? 0 : cols;
  PivotSearch<View> search;
  // With no rows left, pinned columns still move to the front.
  for_steps(team, 0, has_pinned ? cols : smaller(rows, cols), [&](int j) {
    while (pinned < cols && order[pinned] >= 0) ++pinned;
    int chosen = j + 1 < cols && j < rows ? search.longest(team, a, rows, cols, j) : j;
    if (pinned < cols) chosen = pinned++;
    team.sync();
    swap_lines(team, a, j, chosen, View::tiles_in(rows));
    if (team.rank() == 0) {
      const int index = order[chosen];
      order[chosen] = order[j];
      order[j] = index < 0 ? ~index : index;
    }
    team.sync();
    if (j >= rows) return;
    direct::on_panel_lanes(team, warp_panel, [&](const Team& lanes) {
      reduce_column<0>(lanes, a, rows, cols, j, tau);
    });
    reflect_and_measure(team, a, rows, cols, j, tau[j], search);
    team.sync();
  });
}

}  // namespace shoal::qr
