// Reduction of a Hermitian matrix to real tridiagonal form by reflectors (hetd2).
#pragma once

#include "linalg/eigh_svd/bands.hpp"
#include "team/householder.hpp"

namespace shoal::eigh {

/// a = H^H a H on the trailing matrix, as a rank-2 update. `product` is padded workspace, whose
/// entries must be finite.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reflect_both_sides(const Team& team, const View& a, const Reflector<T>& h,
                                     T* product) {
  constexpr int depth = packet_depth<Team>;
  const int head = packet_of<T>(h.first);
  const int tail = packets_in<T>(h.end);
  share_columns<View>(team, h.first, h.end, tail - head, [&](const auto& line) {
    const T sum = dot_along<depth>(line, a.column(line.index), h.v, head, tail);
    if (line.leads()) product[line.index] = h.tau * sum;
  });
  team.sync();

  // With q = tau a v and overlap = conj(tau) v^H q, the update is -q v^H - v (q - overlap v)^H.
  // Each warp computes the overlap for itself.

  const Real<T> overlap =
      real(conj(h.tau) * dot_along<1>(as_one_line(nearby(team)), h.v, product, head, tail));
  share_columns<View>(team, h.first, h.end, tail - head, [&](const auto& line) {
    Packet<T>* const column = packets(a.column(line.index));
    const T along_product = -conj(h.v[line.index]);
    const T along_v = conj(h.v[line.index] * overlap - product[line.index]);
    line.template steps<Limits<Real<T>>::single ? 2 : depth>(
        head, tail,
        [&](int p) {
          return add_multiple(
              along_v, Packet<T>{packets(h.v)[p]},
              add_multiple(along_product, Packet<T>{packets(product)[p]}, Packet<T>{column[p]}));
        },
        [&](int p, const Packet<T>& updated) { column[p] = updated; });
  });
  team.sync();
}

/// Takes both triangles of the padded n x n `a`. Leaves the tridiagonal matrix in `bands`,
/// reflector k in column k of `a` from row k + 1 on, and n - 1 values in `tau`. `vector` is
/// workspace for a padded column. The caller syncs before; it syncs at the end.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reduce_to_tridiagonal(const Team& team, const View& a, int n,
                                        const eigh_svd::Bands<Real<T>>& bands, T* tau, T* vector) {
  for_lanes(team, 0, packets_in<T>(n), [&](int p) { packets(vector)[p] = filled_packet(T{0}); });
  for_steps(team, 0, n - 1, [&](int k) {
    on_first_warp(team, [&](const auto& lanes) {
      if (lanes.rank() == 0) bands.diagonal[k] = real(a(k, k));
      make_padded_reflector(lanes, a.column(k), k + 1, n, tau[k], bands.coupling[k]);
    });
    const Reflector<T> h{a.column(k), k + 1, n, tau[k]};
    if (!(h.tau == T{0})) reflect_both_sides(team, a, h, vector);
  });
  if (team.rank() == 0) {
    bands.diagonal[n - 1] = real(a(n - 1, n - 1));
    bands.coupling[n - 1] = 0;
  }
  team.sync();
}

}  // namespace shoal::eigh
