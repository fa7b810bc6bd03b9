#include <cstring>

#include "platform/cpu/thread_pool.hpp"
#include "shoal/threads.hpp"
#include "sparse/cpu/blocks.hpp"
#include "sparse/cpu/products.hpp"
#include "sparse/stage.hpp"

namespace shoal::sparse {
namespace {

/// In entries, how far ahead the rows of x and of the sums are fetched.
constexpr int lookahead = 12;
/// Threads that share a matrix each read all of its indices, which only so many columns of x repay.
constexpr int sides_of_a_thread = 16;
/// From so many columns, long sums cost more than a pass that shows them to be needless.
constexpr int sides_to_count = 8;

/// The rows of one matrix's result that one thread has.
struct Share {
  std::int64_t item;
  std::int64_t first;
  std::int64_t count;

  [[nodiscard]] bool has(std::int64_t row) const {
    return static_cast<std::uint64_t>(row) - first < static_cast<std::uint64_t>(count);
  }
};

/// Adds to sums of type S. Column pointers that are out of order leave columns empty.
template <class T, class S, class Index, class Shape>
[[gnu::flatten, gnu::noinline]] void add_terms(const Matrices& a, const Operands& dense,
                                               const Output& given_sums, Share share,
                                               std::int64_t first_side, std::int64_t end_side) {
  constexpr int width = Shape::width;
  // Any other range of columns is a single block.
  constexpr bool is_wide = width >= widest_block<T>;
  constexpr bool has_many = is_wide || (width == 1 && !Shape::is_vector);
  if (Shape::is_vector) share.first = first_side = 0;
  const Factors<T, Index, Shape> in(a, dense, share.item);
  const Values<S, void> sums(Shape::known(given_sums), share.item, a.format);
  const std::int64_t cols = a.cols;
  const std::int64_t entries = a.entries;

  const auto factors_at = [&](std::int64_t col, std::int64_t side) {
    std::array<Sum<T>, width> factors;
    unrolled<width>([&](int u) { factors[u] = in.x(col, side + u); });
    return factors;
  };
  const auto add_block = [&](std::int64_t row, std::int64_t side, Sum<T> value,
                             const auto& factors) {
    S* const sum = reinterpret_cast<S*>(sums.address(row, side));
    std::array<S, width> next;
    unrolled<width>([&](int u) { next[u] = sum[u] + converted<S>(value * factors[u]); });
    unrolled<width>([&](int u) { sum[u] = next[u]; });
  };
  const auto add = [&](std::int64_t row, std::int64_t col, Sum<T> value) {
    std::int64_t side = first_side;
    do {
      add_block(row, side, value, factors_at(col, side));
    } while (has_many && (side += width) < end_side);
  };
  // The loop over a wide row is too long for the processor to look past it.
  const auto fetch = [&](const auto& array, std::int64_t line) {
    __builtin_prefetch(array.address(line, first_side));
    __builtin_prefetch(array.address(line, end_side - 1));
  };
  const auto looks_ahead = [&](std::int64_t p) {
    return is_wide && p + lookahead < entries && share.has(in.row(p + lookahead));
  };

  if (a.form == Form::coordinates) {
#pragma GCC unroll 4
    for (std::int64_t p = 0; p < entries; ++p) {
      if (looks_ahead(p) && is_below(in.col(p + lookahead), cols)) {
        fetch(sums, in.row(p + lookahead));
        fetch(in.x, in.col(p + lookahead));
      }
      const std::int64_t row = in.row(p);
      const std::int64_t col = in.col(p);
      if (share.has(row) && is_below(col, cols)) [[likely]]
        add(row, col, in.values(p));
    }
    return;
  }
  auto p = clamped<std::int64_t>(in.col(0), 0, entries);
  for (std::int64_t col = 0; col < cols; ++col) {
    const std::int64_t end = std::min(in.col(col + 1), entries);
    const auto factors = factors_at(col, first_side);
    for (; p < end; ++p) {
      if (looks_ahead(p)) fetch(sums, in.row(p + lookahead));
      const std::int64_t row = in.row(p);
      if (!share.has(row)) [[unlikely]]
        continue;
      has_many ? add(row, col, in.values(p)) : add_block(row, first_side, in.values(p), factors);
    }
  }
}

/// Sets `to` to `entry(row, side)` in the share's rows.
template <class T, class Entry>
void assign(const Matrices& a, int sides, const Output& to, Share share, const Entry& entry) {
  const Values<T, void> values(to, share.item, a.format);
  const std::int64_t end = share.first + share.count;
  if (sides == 1) {
    for (std::int64_t row = share.first; row < end; ++row) values.set(row, 0, entry(row, 0));
    return;
  }
  for (std::int64_t row = share.first; row < end; ++row) {
    for (std::int64_t side = 0; side < sides; ++side) values.set(row, side, entry(row, side));
  }
}

template <class T, class S, class Index>
void multiply(const Matrices& a, const Operands& dense, const Output& sums, Share share) {
  const Values<S, void> found(sums, share.item, a.format);
  if (sums.row_stride == dense.sides && (sums.col_stride == 1 || dense.sides == 1)) {
    std::memset(found.address(share.first, 0), 0, sizeof(S) * dense.sides * share.count);
  } else {
    assign<S>(a, dense.sides, sums, share, [](std::int64_t, std::int64_t) { return S{0}; });
  }
  for_blocks<T>(a, dense, sums,
                [&]<class Shape>(Shape, std::int64_t first_side, std::int64_t end_side) {
                  add_terms<T, S, Index, Shape>(a, dense, sums, share, first_side, end_side);
                });
  if constexpr (!std::is_same_v<T, S>) {
    assign<T>(a, dense.sides, dense.y, share, [found](std::int64_t row, std::int64_t side) {
      return converted<Sum<T>>(found(row, side));
    });
  }
}

/// Whether every row is a short sum, which saves the long `sums`. It counts in their place.
template <class Index>
bool has_short_rows(const Matrices& a, const Output& sums, std::int64_t item) {
  auto* const counts = static_cast<std::uint16_t*>(advanced(sums, long_sum_bytes(a), item).data);
  std::fill_n(counts, a.rows, 0);
  const StridedView<const Index> rows = matrix_of<const Index>(a.row, item);
  for (std::int64_t p = 0; p < a.entries; ++p) {
    const std::int64_t row = rows.data[p * rows.row_stride];
    if (is_below(row, a.rows) && ++counts[row] > longest_short_sum) return false;
  }
  return true;
}

}  // namespace

void scatter_in_order(const Matrices& a, const Operands& dense, const Output& sums) {
  if (a.batch == 0 || a.rows == 0 || dense.sides == 0) return;
  const double chunks = static_cast<double>(a.entries + a.rows) * dense.sides / terms_of_a_chunk;
  const std::int64_t useful_parts = chunks < 2 ? 1 : dense.sides / sides_of_a_thread;
  const auto parts =
      static_cast<int>(std::max<std::int64_t>(std::min(cpu_threads() / a.batch, useful_parts), 1));
  const std::int64_t part_rows = (a.rows - 1) / parts + 1;
  with_types(a, [&]<class T, class Index>() {
    const auto multiply_matrix = [&](std::int64_t item) {
      auto* multiply_share = multiply<T, LongSum<T>, Index>;
      Output own_sums = sums;
      if constexpr (!is_narrow_v<T>) {
        if (sums.data == dense.y.data ||
            (dense.sides >= sides_to_count && has_short_rows<Index>(a, sums, item))) {
          multiply_share = multiply<T, T, Index>;
          own_sums = dense.y;
        }
      }
      if (parts == 1) return multiply_share(a, dense, own_sums, {item, 0, a.rows});
      cpu::parallel_for(a.rows, part_rows, parts, [&](int, std::int64_t begin, std::int64_t end) {
        multiply_share(a, dense, own_sums, {item, begin, end - begin});
      });
    };
    cpu::parallel_for(a.batch, static_cast<std::int64_t>(1 / chunks), cpu_threads(),
                      [&](int, std::int64_t begin, std::int64_t end) {
                        for (std::int64_t item = begin; item < end; ++item) multiply_matrix(item);
                      });
  });
}

}  // namespace shoal::sparse
