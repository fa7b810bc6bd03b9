// Right-looking Cholesky (potf2) of a matrix in registers. Columns are stored as they are finished,
// so a store to device memory overlaps the later steps.
#pragma once

#include "linalg/cholesky/pivot.hpp"
#include "team/register_matrix.hpp"

namespace shoal::cholesky {

/// A matrix whose columns are walked at one addition a step.
template <class T, class Offset>
struct Columns {
  T* data;
  Offset row_stride;
  Offset col_stride;

  struct Cursor {
    T* data;
    Offset at;
    Offset step;

    [[nodiscard]] SHOAL_DEVICE T& value() const { return data[at]; }
    SHOAL_DEVICE void advance() { at += step; }
  };

  /// As InputView's.
  [[nodiscard]] SHOAL_DEVICE Cursor down(int i, int j, int step) const {
    return {data, i * row_stride + j * col_stride, step * row_stride};
  }
};

/// Subtracts the outer product of the column in `relay` from the columns from k on.
template <class Matrix, class Relay>
SHOAL_DEVICE void update_trailing(Matrix& m, int phase, int k, const Relay& relay) {
  constexpr int ratio = Matrix::width / Matrix::height;
  const auto left = relay.get(m.top(phase));
  // The rows that have the indices of this lane's columns.
  const auto right = slots_of<ratio>([&](int part) {
    return relay.get(m.top(phase), m.cols.lane + part * m.cols.lanes - m.rows.lane);
  });
  m.for_slots(phase, [&](int r, int c) {
    if (r >= m.top(c) && m.has_column_from(k, c, phase))
      m.at[r][c] = multiply_add(-conj(right[c % ratio][c / ratio]), left[r], m.at[r][c]);
  });
}

/// Writes the factor L of the lower triangle of `a` to `l`, if the team `has_item`. Every lane gets
/// the 1-based pivot that failed, or 0. `relays` has room for two columns.
template <class Matrix, class Source, class View, class T>
SHOAL_DEVICE int factor_in_registers(Matrix m, int n, const Source& a, const View& l, bool has_item,
                                     T* relays) {
  using R = Real<T>;
  constexpr int height = Matrix::height;
  const auto relay = [&](int k) { return Relay<T, height>::of(relays, k & 1, m.rows); };
  unrolled<Matrix::width>([&](int c) {
    const int j = m.cols.index(c);
    auto entry = a.down(m.rows.index(m.top(c)), j, m.rows.lanes);
    unrolled<height>([&](int r) {
      if (r < m.top(c)) return;
      m.at[r][c] = j >= 0 && m.has_row_from(j, r, c) ? entry.value() : T{0};
      entry.advance();
    });
  });
  if (m.cols.lane == 0) relay(-1).put({}, 0);

  int failed = n;
  unrolled<Matrix::width>([&](int phase) {
    const int top = m.top(phase);
    const int own = m.cols.index(phase);
    R own_pivot = 1;
    R own_inverse = 1;
    // A step applies the column before it, so that the root of its own pivot overlaps that update.
    m.for_steps(phase, n, [&](int k) {
      m.team.sync();
      update_trailing(m, phase, k, relay(k - 1));
      const R pivot = m.from_lane(m.rows.lane_of(k), real(m.at[top][phase]));
      const R inverse = inverse_root(pivot);
      const auto column =
          slots_of<height>([&](int r) { return m.at[larger(r, top)][phase] * inverse; });
      if (own != k) return;
      own_pivot = pivot;
      own_inverse = inverse;
      relay(k).put(column, top);
    });
    if (!is_pivot(own_pivot)) failed = smaller(failed, own);
    if (own < 0 || !has_item) return;
    auto place = l.down(m.rows.index(0), own, m.rows.lanes);
    unrolled<height>([&](int r) {
      const int i = m.rows.index(r);
      T entry = m.has_row_from(own, r, phase) ? m.at[larger(r, top)][phase] * own_inverse : T{0};
      if (r == top && i == own) entry = T{root_of(own_pivot, own_inverse)};
      if (r > top || i >= 0) place.value() = entry;
      place.advance();
    });
  });
  failed = -team_max(m.team, -failed);
  return failed < n ? failed + 1 : 0;
}

}  // namespace shoal::cholesky
