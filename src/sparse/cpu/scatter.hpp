// A CPU's loop over the entries of a CSC or COO matrix.
#pragma once

#include "sparse/cpu/blocks.hpp"

namespace shoal::sparse {

/// In entries, how far ahead the rows of x and of the sums are fetched.
inline constexpr int lookahead = 12;

/// Every load comes before the first store, or the compiler would not dare to use vectors.
template <int Width, class S, class Value, class Factor>
void add_products(S* sums, Value value, const Factor& factor) {
  S totals[Width];
  unrolled<Width>([&](int u) { totals[u] = sums[u] + converted<S>(value * factor(u)); });
  unrolled<Width>([&](int u) { sums[u] = totals[u]; });
}

/// Adds to the band's rows of sums of type S. Column pointers that are out of order leave columns
/// empty.
template <class T, class S, class Index, class Shape>
[[gnu::flatten, gnu::noinline]] void add_terms(const Matrices& a, const Operands& dense,
                                               const Output& given_sums, Band band,
                                               std::int64_t first_side, std::int64_t end_side) {
  constexpr int width = Shape::width;
  constexpr bool is_wide = Shape::template is_wide<T>;
  constexpr bool has_many = Shape::template repeats<T>;
  if (Shape::is_vector) band.first = first_side = 0;
  const Factors<T, Index, Shape> in(a, dense, band.item);
  const Values<S, void> sums(Shape::known(given_sums), band.item, a.format);
  const std::int64_t cols = in.cols;
  const std::int64_t entries = in.entries;

  const auto add_block = [&](std::int64_t row, std::int64_t side, Sum<T> value,
                             const auto& factor) {
    add_products<width>(reinterpret_cast<S*>(sums.address(row, side)), value, factor);
  };
  const auto add = [&](std::int64_t row, std::int64_t col, Sum<T> value) {
    std::int64_t side = first_side;
    do {
      add_block(row, side, value, [&](int u) { return in.x(col, side + u); });
    } while (has_many && (side += width) < end_side);
  };
  // The loop over a wide row is too long for the processor to look past it.
  const auto fetch = [&](const auto& array, std::int64_t line) {
    __builtin_prefetch(array.address(line, first_side));
    __builtin_prefetch(array.address(line, end_side - 1));
  };
  const auto looks_ahead = [&](std::int64_t p) {
    return is_wide && p + lookahead < entries && band.has(in.row(p + lookahead));
  };

  if (a.form == Form::coordinates) {
    const auto add_entry = [&](std::int64_t p) {
      if (looks_ahead(p) && is_below(in.col(p + lookahead), cols)) {
        fetch(sums, in.row(p + lookahead));
        fetch(in.x, in.col(p + lookahead));
      }
      const std::int64_t row = in.row(p);
      const std::int64_t col = in.col(p);
      if (band.has(row) && is_below(col, cols)) [[likely]]
        add(row, col, in.values(p));
    };
    constexpr int run = Shape::is_vector ? 8 : 1;
    std::int64_t p = 0;
    for (; p + run <= entries; p += run) {
      if (Shape::is_vector) {
        in.fetch_after(p, in.row_indices);
        in.fetch_after(p, in.col_indices);
      }
      unrolled<run>([&](int u) { add_entry(p + u); });
    }
    for (; p < entries; ++p) add_entry(p);
    return;
  }
  auto p = clamped<std::int64_t>(in.col(0), 0, entries);
  for (std::int64_t col = 0; col < cols; ++col) {
    const std::int64_t end = std::min(in.col(col + 1), entries);
    std::array<Sum<T>, width> factors;
    unrolled<width>([&](int u) { factors[u] = in.x(col, first_side + u); });
    in.fetch_after(p, in.row_indices);
    for (; p < end; ++p) {
      if (looks_ahead(p)) fetch(sums, in.row(p + lookahead));
      const std::int64_t row = in.row(p);
      if (!band.has(row)) [[unlikely]]
        continue;
      has_many ? add(row, col, in.values(p))
               : add_block(row, first_side, in.values(p), [&](int u) { return factors[u]; });
    }
  }
}

}  // namespace shoal::sparse
