// Householder reflectors for a RegisterMatrix. Each is written to shared memory as LAPACK packs it,
// which also passes it to the other lanes. Reflector k is in column k, and starts in row k + Shift.
#pragma once

#include "team/reflector.hpp"
#include "team/register_matrix.hpp"
#include "team/safe_scaling.hpp"

namespace shoal {

/// Makes reflector k (larfg) from the column `x` of the lanes that it `owns`. These write `tau[k]`,
/// and to `packed` their rows from `begin` on that are in use in this phase. Does not sync.
template <int Shift, class Matrix, class View, class T>
SHOAL_DEVICE void make_reflector(const Matrix& m, int phase, int k, typename Matrix::Column x,
                                 bool owns, int begin, const View& packed, T* tau) {
  using R = Real<T>;
  if (!any_in_warp(owns)) return;
  const int first = k + Shift;
  const auto for_tail = [&](const auto& body) {
    unrolled<Matrix::height>([&](int r) {
      if (m.template has_row_from<Shift>(first + 1, r, phase)) body(x[r]);
    });
  };
  const auto tail_square = [&] {
    R sum = 0;
    for_tail([&](T entry) { sum += abs_squared(entry); });
    return sum;
  };
  const int top = m.top(phase);
  const T lower = x[smaller(top + Shift, Matrix::height - 1)];
  const T head = m.from_lane(m.rows.lane_of(first), m.rows.index(top) < first ? lower : x[top]);

  const auto finish = [&](T alpha, R square, ReflectorScalars<T>& found) {
    const R length = -std::copysign(sqrt_of_normal(square), real(alpha));
    found = reflector_scalars(alpha, length);
    return length;
  };
  const R tail = m.column_sum(tail_square());
  const R square = tail + abs_squared(head);
  ReflectorScalars<T> found;
  T beta = finish(head, square, found);
  const bool is_plain = tail >= Limits<R>::underflow_floor && square <= Limits<R>::largest;
  if (any_in_warp(owns && !is_plain)) [[unlikely]] {
    R peak = 0;
    for_tail([&](T entry) { peak = larger(peak, abs_max(entry)); });
    peak = m.template column_max<true>(peak);
    const SafeScaling<R> scaling(is_plain ? 1 : larger(peak, abs_max(head)));
    for_tail([&](T& entry) { entry = scaling(entry); });
    const R scaled_tail = m.template column_sum<true>(tail_square());
    const T alpha = scaling(head);
    if (!is_plain) beta = scaling.undo(finish(alpha, scaled_tail + abs_squared(alpha), found));
    if (peak == 0 && scaled_tail == 0 && imag(head) == 0) {
      found = {0, 0};
      beta = head;
    }
  }
  for_tail([&](T& entry) { entry = entry * found.over_pivot; });
  unrolled<Matrix::height>([&](int r) {
    const int i = m.rows.index(r);
    if (owns && m.has_row_from(begin, r, phase))
      packed(i, k) = r <= top + Shift && i == first ? beta : x[r];
  });
  if (owns && m.rows.lane == 0) tau[k] = found.tau;
}

/// The same from column k of the matrix.
template <int Shift, class Matrix, class View, class T>
SHOAL_DEVICE void make_reflector(const Matrix& m, int phase, int k, const View& packed, T* tau) {
  make_reflector<Shift>(m, phase, k, m.column(phase), m.cols.index(phase) == k, 0, packed, tau);
}

/// This lane's rows of reflector k, with its one and the zeros above.
template <int Shift, class Matrix, class View>
SHOAL_DEVICE auto reflector_rows(const Matrix& m, int phase, int k, const View& packed) {
  using T = typename Matrix::Scalar;
  return slots_of<Matrix::height>([&](int r) {
    const int i = m.rows.index(r);
    if (m.template has_row_from<Shift>(k + Shift + 1, r, phase)) return T{packed(i, k)};
    return T{r >= m.top(phase) && i == k + Shift ? Real<T>{1} : Real<T>{0}};
  });
}

/// The same at this lane's columns, for a reflector that starts at k + 1.
template <class Matrix, class View>
SHOAL_DEVICE auto reflector_columns(const Matrix& m, int phase, int k, const View& packed) {
  using T = typename Matrix::Scalar;
  return slots_of<Matrix::width>([&](int c) {
    const int j = m.cols.index(c);
    if (m.template has_column_from<1>(k + 2, c, phase)) return T{packed(j, k)};
    return T{c >= phase && j == k + 1 ? Real<T>{1} : Real<T>{0}};
  });
}

/// v^H times this lane's columns.
template <class Matrix>
SHOAL_DEVICE auto column_products(const Matrix& m, int phase, const typename Matrix::Column& v) {
  typename Matrix::Row sums{};
  m.for_slots(phase, [&](int r, int c) {
    sums[c] =
        r == m.top(phase) ? conj(v[r]) * m.at[r][c] : multiply_add(conj(v[r]), m.at[r][c], sums[c]);
  });
  m.sum_columns(sums, phase);
  return sums;
}

/// Multiplies the columns of this phase and later by I - tau v v^H (larf), where v is reflector k.
template <int Shift, class Matrix, class View, class T>
SHOAL_DEVICE void reflect_from_left(Matrix& m, int phase, int k, const View& packed, T tau) {
  const auto v = reflector_rows<Shift>(m, phase, k, packed);
  const auto sums = column_products(m, phase, v);
  m.for_slots(phase,
              [&](int r, int c) { m.at[r][c] = multiply_add(-(tau * sums[c]), v[r], m.at[r][c]); });
}

/// Multiplies the rows in the slots from `top` on by I - tau v v^H from the right. `relays` has
/// room for a column for each warp. A team of several warps syncs.
template <class Matrix, class T>
SHOAL_DEVICE void reflect_from_right(Matrix& m, int phase, int top, const typename Matrix::Row& v,
                                     T tau, T* relays) {
  const auto for_slots = [&](const auto& body) {
    unrolled<Matrix::height>([&](int r) {
      unrolled<Matrix::width>([&](int c) {
        if (r >= top && c >= phase) body(r, c);
      });
    });
  };
  typename Matrix::Column sums{};
  for_slots([&](int r, int c) {
    sums[r] = c == phase ? m.at[r][c] * v[c] : multiply_add(m.at[r][c], v[c], sums[r]);
  });
  m.sum_rows(sums, top, relays);
  for_slots(
      [&](int r, int c) { m.at[r][c] = multiply_add(-(tau * sums[r]), conj(v[c]), m.at[r][c]); });
}

/// Sets `m` to the product of the first `count` reflectors (org2r), which start on the diagonal.
/// The caller syncs before.
template <class Matrix, class View, class T>
SHOAL_DEVICE void accumulate_reflectors(Matrix& m, const View& packed, int count, const T* tau) {
  m.set_identity();
  unrolled<Matrix::width>([&](int done) {
    const int phase = Matrix::width - 1 - done;
    m.template for_steps<true>(phase, count,
                               [&](int k) { reflect_from_left<0>(m, phase, k, packed, tau[k]); });
  });
}

/// Overwrites the reflectors in the n x n `a`, which start `shift` rows below its diagonal, with
/// their product (orgtr or orghr if that is 1). The caller syncs before; it syncs after.
template <class Matrix, class View, class T>
SHOAL_DEVICE void form_product_in_registers(const Matrix& grid, const View& a, int n, int shift,
                                            const T* tau) {
  Matrix m(grid.team, grid.cols.lanes, n - shift);
  accumulate_reflectors(m, [&](int i, int j) { return a(i + shift, j); }, n - shift, tau);
  m.team.sync();
  m.store([&](int i, int j) -> T& { return a(i + shift, j + shift); });
  for_lanes(m.team, 0, shift * n,
            [&](int i) { a(i, 0) = a(0, i) = T{i == 0 ? Real<T>{1} : Real<T>{0}}; });
  m.team.sync();
}

}  // namespace shoal
