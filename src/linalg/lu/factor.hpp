// Right-looking LU with partial pivoting (getrf), a tile of columns at a time. The lines are rows.
#pragma once

#include "linalg/direct/candidate.hpp"
#include "linalg/direct/products.hpp"
#include "team/divisor.hpp"

namespace shoal::lu {

/// Factors the panel in tile `t`, swaps whole rows, and solves for the block row of U to its right.
template <concepts::Team Team, class View>
SHOAL_DEVICE void factor_panel(const Team& team, const View& a, int rows, int cols, int t,
                               int* pivots) {
  using T = typename View::Scalar;
  using Tile = typename View::Tile;
  constexpr int width = View::width;
  const int first = t * width;
  const int tiles = View::tiles_in(cols);
  direct::Candidate<Real<T>> best{0, first};
  for_lanes(team, first, rows, [&](int i) { best.offer(abs1(a(i, first)), i); });
  unrolled<width>([&](int u) {
    const int j = first + u;
    if (u > 0 && j >= smaller(rows, cols)) return;
    const int chosen = best.best_of(team).index;
    team.sync();
    // The panel's own tile is swapped below, by the lane that updates the pivot row.
    const Tile top = a[chosen][t];
    for_lanes(team, 0, tiles - 1, [&](int other) {
      const int c = other + static_cast<int>(other >= t);
      swap_values(a[j][c], a[chosen][c]);
    });
    if (team.rank() == 0) pivots[j] = chosen;
    team.sync();

    // There are only zeros under a zero pivot.
    const Divisor<T> divisor(top[u] == T{0} ? T{1} : top[u]);
    best = {0, j + 1};
    bool has_chosen = false;
    for_lanes(team, j + 1, rows, [&](int i) {
      has_chosen |= i == chosen;
      Tile row = a[i == chosen ? j : i][t];
      row[u] = divisor.multiplier(row[u]);
      unrolled<width>([&](int v) {
        if (v > u) row[v] = multiply_add(-row[u], top[v], row[v]);
        if (v == u + 1) best.offer(abs1(row[v]), i);
      });
      a[i][t] = row;
    });
    if (has_chosen) a[j][t] = top;
  });
  if (width == 1 || t + 1 == tiles) return;

  team.sync();
  const direct::Band band(a, first, rows);
  const auto l = band.get(t);
  for_lanes(team, t + 1, tiles, [&](int c) {
    auto square = band.get(c);
    unrolled<width>([&](int u) {
      unrolled<width>([&](int v) {
        if (v < u) square[u] = square[u].plus(-l[u][v], square[v]);
      });
    });
    band.set(c, square);
  });
}

/// Takes a rows x cols matrix, and leaves U and, below the diagonal, the unit lower L of P A = L U.
/// Row k was swapped with the 0-based `pivots[k]`, for k < min(rows, cols); a zero pivot does not
/// stop it. With `warp_panel`, a block's first warp factors each panel alone. The caller syncs
/// before and after.
template <concepts::Team Team, class View>
SHOAL_DEVICE void factor(const Team& team, const View& a, int rows, int cols, int* pivots,
                         bool warp_panel) {
  using Tile = typename View::Tile;
  const int tiles = View::tiles_in(cols);
  for_steps(team, 0, View::tiles_in(smaller(rows, cols)), [&](int t) {
    if (t * View::width + 1 == rows) {  // the last row, alone, has nothing to eliminate
      if (team.rank() == 0) pivots[rows - 1] = rows - 1;
      return;
    }
    direct::on_panel_lanes(team, warp_panel, [&](const Team& lanes) {
      factor_panel(lanes, a, rows, cols, t, pivots);
    });
    if (t + 1 == tiles) return;
    const direct::Band band(a, t * View::width, rows);
    direct::for_lines(team, (t + 1) * View::width, rows, tiles - t - 1, [&](const auto& group) {
      Tile* const own = a[group.line];
      const Tile multipliers = own[t];
      rank_k_update(group, band, Tile::of([&](int u) { return -multipliers[u]; }), own, t + 1,
                    tiles);
    });
    team.sync();
  });
}

}  // namespace shoal::lu
