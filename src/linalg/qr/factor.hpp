// Householder QR (geqrf), a tile of columns at a time. The lines are columns.
#pragma once

#include "linalg/qr/block_reflector.hpp"
#include "linalg/qr/column.hpp"

namespace shoal::qr {

/// Takes a rows x cols matrix, and leaves R and the reflectors there as LAPACK packs them, with
/// their scalars in `tau`. With `warp_panel`, a block's first warp factors each panel alone. The
/// caller syncs before and after.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void factor(const Team& team, const View& a, int rows, int cols, T* tau,
                         bool warp_panel) {
  constexpr int width = View::width;
  const int steps = smaller(rows, cols);
  for_steps(team, 0, View::tiles_in(steps), [&](int t) {
    direct::on_panel_lanes(team, warp_panel, [&](const auto& lanes) {
      direct::for_constants<width>([&](auto u) {
        if (u > 0 && t * width + u >= steps) return;
        if (u > 0) lanes.sync();
        reduce_column<width - 1 - decltype(u)::value>(lanes, a, rows, cols, t * width + u, tau);
      });
    });
    if ((t + 1) * width >= cols) return;
    BlockReflector(within_warp(team, warp_panel), a, tau, t, steps, rows)
        .apply(team, a, (t + 1) * width, cols, true);
    team.sync();
  });
}

}  // namespace shoal::qr
