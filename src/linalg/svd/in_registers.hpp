// Reduction of a square matrix in registers to real upper bidiagonal form (gebd2).
#pragma once

#include "linalg/eigh_svd/bands.hpp"
#include "team/register_reflectors.hpp"

namespace shoal::svd {

/// Reduces `a` to `bands` by way of `m`, and leaves the left reflectors below its diagonal and the
/// right ones in the rows above the bands. `tau` gets n values for the left side, then the right
/// side's. `relays` is as for `reflect_from_right`. The caller syncs before; it syncs at the end.
template <class Matrix, class View, class T>
SHOAL_DEVICE void reduce_in_registers(Matrix m, const View& a, int n,
                                      const eigh_svd::Bands<Real<T>>& bands, T* tau, T* relays) {
  const auto turned = [&](int j, int i) -> T& { return a(i, j); };
  m.fill(a);
  m.team.sync();
  unrolled<Matrix::width>([&](int phase) {
    m.for_steps(phase, n, [&](int k) {
      make_reflector<0>(m, phase, k, m.column(phase), m.cols.index(phase) == k, k, a, tau);
      m.team.sync();
      if (k + 1 == n) return;
      reflect_from_left<0>(m, phase, k, a, conj(tau[k]));

      unrolled<Matrix::width>([&](int c) {
        if (m.rows.index(m.top(phase)) == k && m.has_column_from(k + 1, c, phase))
          a(k, m.cols.index(c)) = conj(m.at[m.top(phase)][c]);
      });
      m.team.sync();
      // The first lanes take the row as if it were their column.
      if (any_in_warp(m.cols.lane == 0)) {
        const auto row = slots_of<Matrix::height>(
            [&](int r) { return m.has_row_from(k + 1, r, phase) ? a(k, m.rows.index(r)) : T{0}; });
        Warp().sync();
        make_reflector<1>(m, phase, k, row, m.cols.lane == 0, k + 1, turned, tau + n);
      }
      m.team.sync();
      reflect_from_right(m, phase, m.top(phase), reflector_columns(m, phase, k, turned), tau[n + k],
                         relays);
    });
  });
  for_lanes(m.team, 0, n, [&](int k) {
    bands.diagonal[k] = real(a(k, k));
    bands.coupling[k] = k + 1 < n ? real(a(k, k + 1)) : 0;
  });
  m.team.sync();
}

}  // namespace shoal::svd
