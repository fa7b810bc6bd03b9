// Reduction to real upper bidiagonal form by reflectors from both sides (gebd2).
#pragma once

#include "linalg/eigh_svd/bands.hpp"
#include "team/householder.hpp"

namespace shoal::svd {

/// Reduces the padded `a`, with rows >= cols, to `bands`, and leaves the left reflectors in it with
/// zeros above them. Right reflector k, which starts at k + 1, is made in the padded vector
/// `place(k)` and passed to `keep(k, v)`. `tau` gets `cols` values for the left side, then the
/// right side's. The caller syncs before.
template <concepts::Team Team, class View, class T, class Place, class Keep>
SHOAL_DEVICE void reduce_to_bidiagonal(const Team& team, const View& a, int rows, int cols,
                                       const eigh_svd::Bands<Real<T>>& bands, T* tau,
                                       const Place& place, const Keep& keep) {
  if (team.rank() == 0) bands.coupling[cols - 1] = 0;
  for_steps(team, 0, cols, [&](int k) {
    on_first_warp(team, [&](const auto& lanes) {
      make_padded_reflector(lanes, a.column(k), k, rows, tau[k], bands.diagonal[k]);
    });
    if (k + 1 == cols) return;
    const Reflector<T> left{a.column(k), k, rows, conj(tau[k])};
    if (!(left.tau == T{0})) reflect_from_left(team, a, k + 1, cols, left);
    team.sync();

    T* const v = place(k);
    on_first_warp(team, [&](const auto& lanes) {
      for_lanes(lanes, k + 1, packets_in<T>(cols) * packet_size<T>, [&](int j) {
        v[j] = j < cols ? conj(a(k, j)) : T{0};
        if (j < cols) a(k, j) = T{0};
      });
      lanes.sync();
      make_padded_reflector(lanes, v, k + 1, cols, tau[cols + k], bands.coupling[k]);
    });
    const Reflector<T> right{v, k + 1, cols, tau[cols + k]};
    keep(k, v);
    if (!(right.tau == T{0})) reflect_from_right(team, a, k + 1, rows, right);
    team.sync();
  });
}

}  // namespace shoal::svd
