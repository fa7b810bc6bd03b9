// Triangular solves (trsm), with a line for each right-hand side. The matrix's lines are rows.
#pragma once

#include "linalg/direct/products.hpp"
#include "linalg/lu/divisor.hpp"
#include "linalg/lu/task.hpp"

namespace shoal::lu {

/// Leaves each diagonal entry's `Divisor::inverse` in its place, and its scale in `scales`.
template <class Team, class View, class R>
SHOAL_DEVICE void invert_diagonal(const Team& team, const View& a, int n, R* scales) {
  for_lanes(team, 0, n, [&](int i) {
    const Divisor divisor(a(i, i));
    a(i, i) = divisor.inverse;
    scales[i] = divisor.scale;
  });
}

/// Solves with the lower triangle, or `Backward` with the upper one.
template <bool Backward, class Team, class View, class R>
SHOAL_DEVICE void substitute(const direct::Share<Team>& share, const View& a, int n,
                             const R* scales, Diagonal diagonal, typename View::Tile* own) {
  using T = typename View::Scalar;
  using Tile = typename View::Tile;
  constexpr int width = View::width;
  const int tiles = View::tiles_in(n);
  for_steps(share.team, 0, tiles, [&](int done) {
    const int t = Backward ? tiles - 1 - done : done;
    const direct::Band band(a, t * width, n);
    Tile x = Tile::zero();
    if (share.leads()) x = own[t];
    x = add_products<false, true>(share, band, own, Backward ? t + 1 : 0, Backward ? tiles : t, x);
    // These loads pass while the sum is made.
    const auto corner = band.get(t);
    const auto scale = direct::Tile<R, width>::of([&](int u) {
      return diagonal != Diagonal::unit && band.has(u) ? scales[t * width + u] : R{1};
    });
    x = share.sum(x);
    unrolled<width>([&](int step) {
      const int u = Backward ? width - 1 - step : step;
      unrolled<width>([&](int v) {
        if (Backward ? v > u : v < u) x[u] = multiply_add(-corner[u][v], x[v], x[u]);
      });
      const T inverse = diagonal == Diagonal::conjugated ? conj(corner[u][u]) : corner[u][u];
      const T divided = (x[u] * scale[u]) * inverse;
      if (diagonal != Diagonal::unit) x[u] = divided;
      if (!band.has(u)) x[u] = T{0};
    });
    if (share.leads()) own[t] = x;
    share.sync();
  });
}

/// Swaps the entries of a line as the pivots did the rows, or undoes that.
template <class Team, class T>
SHOAL_DEVICE void swap_entries(const direct::Share<Team>& share, const int* pivots, int n,
                               bool undo, T* own) {
  if (share.leads()) {
    for_steps(share.team, 0, n, [&](int step) {
      const int j = undo ? n - 1 - step : step;
      const int other = pivots[j];
      if (other >= 0 && other < n) swap_values(own[j], own[other]);
    });
  }
  share.sync();
}

}  // namespace shoal::lu
