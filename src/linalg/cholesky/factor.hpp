// Left-looking Cholesky (potrf), a tile of columns at a time. The lines are rows.
#pragma once

#include "linalg/cholesky/diagonal_block.hpp"
#include "linalg/direct/products.hpp"

namespace shoal::cholesky {

/// Takes the lower triangle of an n x n Hermitian matrix, and leaves its factor L there. Every lane
/// gets the 1-based pivot that failed, or 0. The caller syncs before and after.
template <concepts::Team Team, class View>
SHOAL_DEVICE int factor_in_place(const Team& team, const View& a, int n) {
  using Tile = typename View::Tile;
  constexpr int width = View::width;
  int failed = n;
  for_steps(team, 0, View::tiles_in(n), [&](int t) {
    const int first = t * width;
    const direct::Band band(a, first, n);
    if (t > 0) {
      direct::for_lines(team, first, n, t, [&](const auto& group) {
        Tile* const own = a[group.line];
        Tile rest = Tile::zero();
        if (group.leads()) rest = own[t];
        rest = group.sum(add_dot_products<true, true>(group, band, own, 0, t, rest));
        if (group.leads()) own[t] = rest;
      });
      team.sync();
    }
    typename View::Square l{};
    // In a thread block, only the first warp and those that have rows below.
    if (team.rank() - within_warp(team).rank() < larger(n - first - width, 1)) {
      const DiagonalBlock diagonal(band.get(t));
      if (diagonal.failed < width) failed = smaller(failed, first + diagonal.failed);
      for_lanes(team, first + width, n, [&](int i) { a[i][t] = diagonal.divided(a[i][t]); });
      l = diagonal.l;
    }
    team.sync();
    if (team.rank() == 0) band.set(t, l);
  });
  if (team.size() > within_warp(team).size()) failed = -team_max(team, -failed);
  return failed < n ? failed + 1 : 0;
}

}  // namespace shoal::cholesky
