#include "platform/cpu/thread_pool.hpp"
#include "shoal/threads.hpp"
#include "sparse/cpu/blocks.hpp"
#include "sparse/cpu/products.hpp"

namespace shoal::sparse {
namespace {

/// Consecutive rows of one matrix.
struct Band {
  std::int64_t item;
  std::int64_t first;
  std::int64_t end;
};

/// Pointers that are out of order leave rows empty.
template <class T, class Index, class Shape>
[[gnu::flatten, gnu::noinline]] void sum_band(const Matrices& a, const Operands& dense, Band band,
                                              std::int64_t first_side, std::int64_t end_side) {
  constexpr int width = Shape::width;
  using Sums = std::array<Sum<T>, width>;
  const Factors<T, Index, Shape> in(a, dense, band.item);
  const Values<T, void> y(Shape::known(dense.y), band.item, a.format);
  const std::int64_t cols = a.cols;
  const std::int64_t entries = a.entries;

  const auto short_sum = [&](std::int64_t begin, std::int64_t end, std::int64_t side) {
    Sums sums{};
    for (std::int64_t p = begin; p < end; ++p) {
      const std::int64_t col = in.col(p);
      if (!is_below(col, cols)) [[unlikely]]
        continue;
      const Sum<T> value = in.values(p);
      unrolled<width>([&](int u) { sums[u] = multiply_add(value, in.x(col, side + u), sums[u]); });
    }
    return sums;
  };
  const auto long_sum = [&](std::int64_t begin, std::int64_t end, std::int64_t side) {
    std::array<LongSum<T>, width> totals{};
    Sums sums;
    for (; begin < end; begin += longest_short_sum) {
      sums = short_sum(begin, std::min(begin + longest_short_sum, end), side);
      for (int u = 0; u < width; ++u) totals[u] = totals[u] + converted<LongSum<T>>(sums[u]);
    }
    std::ranges::transform(totals, sums.begin(), converted<Sum<T>, LongSum<T>>);
    return sums;
  };

  auto begin = clamped<std::int64_t>(in.row(band.first), 0, entries);
  for (std::int64_t row = band.first; row < band.end; ++row) {
    const auto end = clamped(in.row(row + 1), begin, entries);
    const auto store = [&](std::int64_t side, const Sums& sums) {
      unrolled<width>([&](int u) { y.set(row, side + u, sums[u]); });
    };
    for (std::int64_t side = Shape::is_vector ? 0 : first_side;
         side < (Shape::is_vector ? 1 : end_side); side += width) {
      if (end - begin <= longest_short_sum) [[likely]] {
        store(side, short_sum(begin, end, side));
      } else {
        store(side, long_sum(begin, end, side));
      }
    }
    begin = end;
  }
}

}  // namespace

void sum_rows(const Matrices& a, const Operands& dense) {
  if (a.rows == 0 || dense.sides == 0) return;
  const auto rows = static_cast<double>(a.rows);
  const double chunks = (static_cast<double>(a.entries) + rows) * dense.sides / terms_of_a_chunk;
  const auto band_rows = static_cast<std::int64_t>(std::clamp(rows / chunks, 1.0, rows));
  const std::int64_t bands = (a.rows - 1) / band_rows + 1;
  with_types(a, [&]<class T, class Index>() {
    const auto sum_bands = [&](int, std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        const std::int64_t first = index % bands * band_rows;
        const Band band{index / bands, first, std::min(first + band_rows, a.rows)};
        for_blocks<T>(a, dense, dense.y,
                      [&]<class Shape>(Shape, std::int64_t first_side, std::int64_t end_side) {
                        sum_band<T, Index, Shape>(a, dense, band, first_side, end_side);
                      });
      }
    };
    cpu::parallel_for(a.batch * bands, static_cast<std::int64_t>(1 / chunks), cpu_threads(),
                      sum_bands);
  });
}

}  // namespace shoal::sparse
