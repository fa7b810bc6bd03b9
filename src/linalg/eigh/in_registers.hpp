// Reduction of a Hermitian matrix in registers to real tridiagonal form (hetd2).
#pragma once

#include "linalg/eigh_svd/bands.hpp"
#include "team/register_reflectors.hpp"

namespace shoal::eigh {

/// m = H^H m H on the trailing matrix, for reflector k. `product` is workspace for a column.
template <class Matrix, class View, class T>
SHOAL_DEVICE void reflect_both_sides(Matrix& m, int phase, int k, const View& packed, T tau,
                                     T* product) {
  const auto v = reflector_rows<1>(m, phase, k, packed);
  const auto v_across = reflector_columns(m, phase, k, packed);
  // With q = tau m v and overlap = conj(tau) v^H q, the update is -q v^H - v (q - overlap v)^H.
  auto q_across = column_products(m, phase, v);
  unrolled<Matrix::width>([&](int c) {
    q_across[c] = tau * conj(q_across[c]);
    if (m.rows.lane == 0 && m.has_column_from(k + 1, c, phase))
      product[m.cols.index(c)] = q_across[c];
  });
  m.team.sync();
  const auto q = slots_of<Matrix::height>(
      [&](int r) { return m.has_row_from(k + 1, r, phase) ? product[m.rows.index(r)] : T{0}; });
  T dot{0};
  unrolled<Matrix::height>([&](int r) {
    if (r >= m.top(phase)) dot = multiply_add(conj(v[r]), q[r], dot);
  });
  const Real<T> overlap = m.column_sum(real(conj(tau) * dot));
  m.for_slots(phase, [&](int r, int c) {
    m.at[r][c] = multiply_add(conj(v_across[c] * overlap - q_across[c]), v[r],
                              multiply_add(-conj(v_across[c]), q[r], m.at[r][c]));
  });
}

/// As `reduce_to_tridiagonal`, by way of `m`, but the reflectors in `a` are packed as LAPACK's are.
template <class Matrix, class View, class T>
SHOAL_DEVICE void reduce_in_registers(Matrix m, const View& a, int n,
                                      const eigh_svd::Bands<Real<T>>& bands, T* tau, T* vector) {
  m.fill(a);
  m.team.sync();
  unrolled<Matrix::width>([&](int phase) {
    m.for_steps(phase, n - 1, [&](int k) {
      make_reflector<1>(m, phase, k, a, tau);
      m.team.sync();
      reflect_both_sides(m, phase, k, a, tau[k], vector);
    });
  });
  if (m.team.rank() + 1 == m.team.size()) a(n - 1, n - 1) = m.at.back().back();
  m.team.sync();
  for_lanes(m.team, 0, n, [&](int k) {
    bands.diagonal[k] = real(a(k, k));
    bands.coupling[k] = k + 1 < n ? real(a(k + 1, k)) : 0;
  });
  m.team.sync();
}

}  // namespace shoal::eigh
