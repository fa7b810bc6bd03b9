// Householder QR of a matrix in registers, without pivoting (geqr2) and with it (geqp3).
#pragma once

#include "linalg/direct/candidate.hpp"
#include "team/register_reflectors.hpp"

namespace shoal::qr {

/// Every lane gets the longest column of the trailing matrix from (k, k). The norms are summed
/// afresh. A team of several warps syncs.
template <class Matrix>
SHOAL_DEVICE int longest_column(const Matrix& m, int phase, int k) {
  using T = typename Matrix::Scalar;
  using R = Real<T>;
  const auto for_trailing = [&](const auto& body) {
    m.for_slots(phase, [&](int r, int c) {
      if (m.has_row_from(k, r, phase)) body(c, m.at[r][c]);
    });
  };
  const auto search = [&](auto rare, const auto& scaled) {
    std::array<R, Matrix::width> squares{};
    for_trailing([&](int c, T entry) { squares[c] += abs_squared(scaled(entry)); });
    m.template sum_columns<decltype(rare)::value>(squares, phase);
    direct::Candidate<R> best{0, k};
    unrolled<Matrix::width>([&](int c) {
      if (m.has_column_from(k, c, phase)) best.offer(squares[c], m.cols.index(c));
    });
    return best.best_of(m.team, m.rows.lanes);
  };
  const auto found = search(std::false_type{}, [](T entry) { return entry; });
  const bool safe = is_safe_square(found.size());
  if (!any_in_warp(!safe)) [[likely]]
    return found.index;
  R peak = 0;
  for_trailing([&](int c, T entry) {
    if (m.has_column_from(k, c, phase)) peak = larger(peak, abs_max(entry));
  });
  const R scale = unit_scale(team_max(m.team, peak));
  const int again = search(std::true_type{}, [&](T entry) { return entry * scale; }).index;
  return safe ? found.index : again;
}

/// Swaps column k with the longest one, and their entries of `order`. `relays` has room for two
/// columns. Syncs.
template <class Matrix, class T>
SHOAL_DEVICE void pivot_column(Matrix& m, int phase, int k, int* order, T* relays) {
  const int chosen = longest_column(m, phase, k);
  const auto forth = Relay<T, Matrix::height>::of(relays, 0, m.rows);
  const auto back = Relay<T, Matrix::height>::of(relays, 1, m.rows);
  const auto on_both = [&](const auto& body) {
    if (m.cols.index(phase) == k) body(phase, back, forth);
    unrolled<Matrix::width>([&](int c) {
      if (c >= phase && m.cols.index(c) == chosen) body(c, forth, back);
    });
  };
  on_both([&](int c, const auto& out, const auto&) { out.put(m.column(c), 0); });
  m.team.sync();
  on_both([&](int c, const auto&, const auto& in) {
    const auto column = in.get(0);
    unrolled<Matrix::height>([&](int r) { m.at[r][c] = column[r]; });
  });
  if (m.team.rank() == 0) swap_values(order[k], order[chosen]);
}

/// As `factor`, or with `Pivots` as `factor_pivoted` with no pinned columns, by way of the
/// registers `m`. The caller syncs before and after.
template <bool Pivots, class Matrix, class View, class T>
SHOAL_DEVICE void factor_in_registers(Matrix& m, const View& a, int n, T* tau, int* order,
                                      T* relays) {
  m.fill(a);
  if (Pivots) for_lanes(m.team, 0, n, [&](int j) { order[j] = j; });
  m.team.sync();
  unrolled<Matrix::width>([&](int phase) {
    m.for_steps(phase, n, [&](int k) {
      if constexpr (Pivots) pivot_column(m, phase, k, order, relays);
      make_reflector<0>(m, phase, k, a, tau);
      m.team.sync();
      reflect_from_left<0>(m, phase, k, a, conj(tau[k]));
    });
    m.store_column(a, phase, 0, m.top(phase));
  });
}

}  // namespace shoal::qr
