// One lane's part of a step of a chain (chain.hpp): a tile of the window, with as many rows and
// columns as a bulge has entries. It moves down the diagonal with the chain.
//
// A lone warp pays more for a branch than for ten multiplications, so these mask and select.
#pragma once

#include "linalg/eig/bulge.hpp"
#include "linalg/eig/shifts.hpp"

namespace shoal::eig {

template <class T>
struct alignas(16) ChainStep {
  BulgeStep<T> step;
  Real<T> fill;  ///< for step k of a real matrix: entry (k + 2, k), which H has no room for

  static SHOAL_DEVICE ChainStep identity() {
    ChainStep none{};
    if constexpr (is_complex_v<T>) none.step.c_re = 1;
    return none;
  }
};

template <class T>
struct ChainTile {
  static constexpr int order = BulgeStep<T>::order;

  T* column[order];
  T at[order][order];  ///< by columns

  /// The tile that starts at h(i, j). Entry (r, c) of it is zero unless `is_stored(r, c)`.
  template <class View, class IsStored>
  SHOAL_DEVICE ChainTile(const View& h, int i, int j, const IsStored& is_stored) {
    auto cursor = h.walk(i, j, 0, 1);
    unrolled<order>([&](int c) {
      column[c] = cursor.next();
      unrolled<order>([&](int r) { at[c][r] = is_stored(r, c) ? column[c][r] : T{0}; });
    });
  }

  SHOAL_DEVICE void multiply(const BulgeStep<T>& left, const BulgeStep<T>& right) {
    unrolled<order>([&](int c) { left.from_left(at[c]); });
    unrolled<order>([&](int r) {
      T row[order];
      unrolled<order>([&](int c) { row[c] = at[c][r]; });
      right.from_right(row);
      unrolled<order>([&](int c) { at[c][r] = row[c]; });
    });
  }

  template <class IsStored>
  SHOAL_DEVICE void store(const IsStored& is_stored) const {
    unrolled<order>([&](int c) {
      unrolled<order>([&](int r) {
        if (is_stored(r, c)) column[c][r] = at[c][r];
      });
    });
  }
};

/// Applies a bulge's step k, which is `now`, to its diagonal tile and the row below that, and
/// writes its next step, if it has one in the block from lo to hi. At k = lo - 1 it is formed.
template <class View, class T>
SHOAL_DEVICE void move_bulge(const View& h, int k, int lo, int hi, const Shifts<Real<T>>& shifts,
                             const ChainStep<T>& now, ChainStep<T>& next) {
  constexpr int order = BulgeStep<T>::order;
  const bool has_entered = k >= lo;
  const bool goes_on = k + order <= hi + 1;
  const bool spills = has_entered && k + order <= hi;
  const auto is_stored = [&](int r, int c) {
    return r <= c + 1 && has_entered && (larger(r, c) + 1 < order || goes_on);
  };
  const ChainStep<T> own = now;
  ChainTile<T> tile(h, k, k, is_stored);
  T* const corner = tile.column[order - 1] + order;
  T below[order];
  own.step.spill(spills ? real(*corner) : 0, below);
  if constexpr (order == 3) tile.at[0][2] = own.fill;
  tile.multiply(own.step, own.step);

  T x[order];
  unrolled<order - 1>([&](int r) { x[r] = tile.at[0][r + 1]; });
  x[order - 1] = below[0];
  ChainStep<T> made{{}, order == 3 ? real(below[1]) : 0};
  const Real<T> square = BulgeStep<T>::square(x);
  const bool is_tiny = is_tiny_square(square);
  // As in a Chase, the step is made before it is known to be safe. A bulge that enters is all zero.
  Real<T> beta = made.step.make(x, square);
  if (is_tiny && goes_on) [[unlikely]] {
    if (!has_entered) first_bulge_column(h, lo, shifts.shift, shifts.partner, x);
    beta = make_step(made.step, x);
  }
  if (goes_on) {
    next = made;
    tile.at[0][1] = T{beta};
  }
  tile.store(is_stored);
  if (spills) *corner = below[order - 1];
}

/// Multiplies the tile at h(i, j) by a step from each side, within the window [begin, end).
template <class View, class T>
SHOAL_DEVICE void update_tile(const View& h, int i, int j, int begin, int end,
                              const ChainStep<T>& left, const ChainStep<T>& right) {
  int rows_outside = begin - i;
  int columns_inside = end - j;
  const auto is_inside = [&](int r, int c) { return r >= rows_outside && c < columns_inside; };
  const ChainStep<T> steps[] = {left, right};
  ChainTile<T> tile(h, i, j, is_inside);
  tile.multiply(steps[0].step, steps[1].step);
  // There are too few predicate registers to keep the masks.
  forget(rows_outside);
  forget(columns_inside);
  tile.store(is_inside);
}

}  // namespace shoal::eig
