// A CPU's loop over the rows of a CSR matrix.
#pragma once

#include "sparse/cpu/blocks.hpp"

namespace shoal::sparse {

/// Adds the terms of some entries to a block's sums.
template <class T, class Index, class Shape>
void short_sum(const Factors<T, Index, Shape>& in, std::int64_t begin, std::int64_t end,
               std::int64_t side, Sum<T>* sums) {
  for (std::int64_t p = begin; p < end; ++p) {
    const std::int64_t col = in.col(p);
    if (!is_below(col, in.cols)) [[unlikely]]
      continue;
    const Sum<T> value = in.values(p);
    unrolled<Shape::width>(
        [&](int u) { sums[u] = multiply_add(value, in.x(col, side + u), sums[u]); });
  }
}

/// In the shape's own way if it has one, which may decline.
template <class T, class Index, class Shape>
bool try_short_sum(const Factors<T, Index, Shape>& in, std::int64_t begin, std::int64_t end,
                   std::int64_t side, Sum<T>* sums) {
  if constexpr (Shape::is_vector) return Shape::sum_quickly(in, begin, end, sums[0]);
  short_sum(in, begin, end, side, sums);
  return true;
}

/// Of a row of any length. Inlined, it would take the registers of the loop over short rows.
template <class T, class Index, class Shape>
[[gnu::flatten, gnu::noinline]] void long_sum(const Matrices& a, const Operands& dense,
                                              std::int64_t item, std::int64_t row,
                                              std::int64_t begin, std::int64_t end,
                                              std::int64_t side) {
  const Factors<T, Index, Shape> in(a, dense, item);
  LongSum<T> totals[Shape::width] = {};
  for (; begin < end; begin += longest_short_sum) {
    const std::int64_t stop = std::min(begin + longest_short_sum, end);
    Sum<T> sums[Shape::width] = {};
    if (!try_short_sum(in, begin, stop, side, sums)) short_sum(in, begin, stop, side, sums);
    for (int u = 0; u < Shape::width; ++u) totals[u] = totals[u] + converted<LongSum<T>>(sums[u]);
  }
  const Values<T, void> y(Shape::known(dense.y), item, a.format);
  for (int u = 0; u < Shape::width; ++u) y.set(row, side + u, converted<Sum<T>>(totals[u]));
}

/// Sets the band's rows of y, in whole blocks of columns. Pointers that are out of order leave rows
/// empty.
template <class T, class Index, class Shape>
[[gnu::flatten, gnu::noinline]] void sum_band(const Matrices& a, const Operands& dense, Band band,
                                              std::int64_t first_side, std::int64_t end_side) {
  constexpr int width = Shape::width;
  const Factors<T, Index, Shape> in(a, dense, band.item);
  const Values<T, void> y(Shape::known(dense.y), band.item, a.format);
  if (Shape::is_vector) first_side = 0;
  auto begin = clamped<std::int64_t>(in.row(band.first), 0, in.entries);
  for (std::int64_t row = band.first; row < band.end(); ++row) {
    const auto end = clamped(in.row(row + 1), begin, in.entries);
    if (!Shape::is_vector) in.fetch_after(end, in.col_indices);
    std::int64_t side = first_side;
    do {
      Sum<T> sums[width] = {};
      if (end - begin <= longest_short_sum && try_short_sum(in, begin, end, side, sums))
          [[likely]] {
        unrolled<width>([&](int u) { y.set(row, side + u, sums[u]); });
      } else {
        long_sum<T, Index, Shape>(a, dense, band.item, row, begin, end, side);
      }
    } while (Shape::template repeats<T> && (side += width) < end_side);
    begin = end;
  }
}

}  // namespace shoal::sparse
