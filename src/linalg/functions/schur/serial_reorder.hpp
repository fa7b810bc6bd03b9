// The `reorder` of LAPACK's route. One thread gains nothing from rounds of swaps, so it moves each
// block all the way up, and turns whole columns at a time.
#pragma once

#include "linalg/functions/schur/reorder.hpp"
#include "linalg/lapack/team.hpp"

namespace shoal::functions {

/// Gives the rest of T, and Z, the similarity that a Window has left in those rows of `rotations`.
template <int Size, class Form, class View>
void turn_beside_window(const Form& form, const View& rotations, int first) {
  using T = typename Form::Scalar;
  T q[Size][Size];
  unrolled<Size * Size>(
      [&](int k) { q[k % Size][k / Size] = rotations(first + k % Size, k / Size); });
  const auto turn = [&](int begin, int end, const auto& factor, const auto& entry) {
    for (int line = begin; line < end; ++line) {
      T before[Size];
      unrolled<Size>([&](int r) { before[r] = entry(line, r); });
      unrolled<Size>([&](int c) {
        T sum = before[0] * factor(0, c);
        unrolled<Size - 1>(
            [&](int r) { sum = multiply_add(before[r + 1], factor(r + 1, c), sum); });
        entry(line, c) = sum;
      });
    }
  };
  const auto turn_columns = [&](const auto& a, int rows) {
    T* columns[Size];
    unrolled<Size>([&](int c) { columns[c] = a.column(first + c); });
    turn(
        0, rows, [&](int r, int c) { return q[r][c]; },
        [&](int i, int c) -> T& { return columns[c][i]; });
  };
  turn(
      first + Size, form.n, [&](int r, int c) { return conj(q[r][c]); },
      [&, t = form.t](int j, int r) -> T& { return t.column(j)[first + r]; });
  turn_columns(form.t, first);
  turn_columns(form.z, form.n);
}

template <class T, class Form, class View, class Chosen>
int reorder(const lapack::BlasTeam<T>& /*team*/, const Form& form, const View& spare,
            const Chosen& chosen) {
  const auto& t = form.t;
  int count = 0;
  for (int block = 0; block < form.blocks; ++block) {
    const Span at = form.span(block);
    form.marks[at.first] = form.marks[at.last] = chosen(at) ? 1 : 0;
    count += form.marks[at.first] * (at.last - at.first + 1);
  }
  for (int row = 1; row < form.n;) {
    if (form.marks[row] <= form.marks[row - 1]) {
      ++row;
      continue;
    }
    const int upper = row > 1 && !(t(row - 1, row - 2) == T{0}) ? 2 : 1;
    const int lower = row + 1 < form.n && !(t(row + 1, row) == T{0}) ? 2 : 1;
    const int first = row - upper;
    Window<T> window(t, first, upper, lower);
    if (!window.swap()) return -1;
    window.store(t, spare, first);
    if (upper + lower == 2) turn_beside_window<2>(form, spare, first);
    if constexpr (!is_complex_v<T>) {
      if (upper + lower == 3) turn_beside_window<3>(form, spare, first);
      if (upper + lower == 4) turn_beside_window<4>(form, spare, first);
    }
    for (int k = 0; k < upper + lower; ++k) form.marks[first + k] = k < lower ? 1 : 0;
    row = larger(first, 1);
  }
  return count;
}

}  // namespace shoal::functions
