// Left-looking Cholesky (potrf), a tile of columns at a time. The lines are rows.
#pragma once

#include "linalg/cholesky/corner.hpp"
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
      direct::for_lines(team, first, n, t, [&](const auto& share) {
        Tile* const own = a[share.line];
        Tile rest = Tile::zero();
        if (share.leads()) rest = own[t];
        rest = share.sum(add_products<true, true>(share, band, own, 0, t, rest));
        if (share.leads()) own[t] = rest;
      });
      team.sync();
    }
    typename View::Square l{};
    // Of a block, the first warp and those that have rows.
    if (team.rank() - within_warp(team).rank() < larger(n - first - width, 1)) {
      const Corner corner(band.get(t));
      if (corner.failed < width) failed = smaller(failed, first + corner.failed);
      for_lanes(team, first + width, n, [&](int i) { a[i][t] = corner.divided(a[i][t]); });
      l = corner.l;
    }
    team.sync();
    if (team.rank() == 0) band.set(t, l);
  });
  if (team.size() > within_warp(team).size()) failed = -team_max(team, -failed);
  return failed < n ? failed + 1 : 0;
}

}  // namespace shoal::cholesky
