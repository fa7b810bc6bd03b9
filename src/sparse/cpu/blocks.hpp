// What a CPU's products share: they take the columns of x in blocks, whose loops unroll.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "sparse/pattern.hpp"
#include "sparse/values.hpp"

namespace shoal::sparse {

/// So many terms are worth waking a thread for.
inline constexpr double terms_of_a_chunk = 1 << 16;

/// No more terms than this are added up in single precision, as in a tile of a GPU's merge path.
inline constexpr std::int64_t longest_short_sum = 256;

/// A cache line.
template <class T>
inline constexpr int widest_block = 64 / sizeof(Sum<T>);

/// Consecutive rows of one matrix's result, which one thread has.
struct Band {
  std::int64_t item;
  std::int64_t first;
  std::int64_t count;

  [[nodiscard]] std::int64_t end() const { return first + count; }

  [[nodiscard]] bool has(std::int64_t row) const {
    return static_cast<std::uint64_t>(row) - first < static_cast<std::uint64_t>(count);
  }
};

/// With a Width over 1, the rows of the dense arrays are contiguous. With `IsVector`, x has one
/// column and every array is contiguous.
template <int Width, bool IsVector = false>
struct Block {
  static constexpr int width = Width;
  static constexpr bool is_vector = IsVector;
  template <class T>
  static constexpr bool is_wide = Width >= widest_block<T>;
  /// Whether a range of columns can have several such blocks.
  template <class T>
  static constexpr bool repeats = is_wide<T> || (Width == 1 && !IsVector);

  /// The same array, whose known strides are constants once this is inlined.
  template <class Void>
  static Strided<Void> known(Strided<Void> batch) {
    if (IsVector) batch.row_stride = 1;
    if (Width > 1) batch.col_stride = 1;
    return batch;
  }
};

/// Calls `body(Block{}, first, end)` for ranges that cover the columns of x, in whole blocks.
template <class T, class Body>
void for_blocks(const Matrices& a, const Operands& dense, const Output& sums, const Body& body) {
  const int sides = dense.sides;
  int done = 0;
  const auto take = [&](auto block) {
    const int end = sides - (sides - done) % block.width;
    if (end > done) body(block, done, end);
    done = end;
  };
  if constexpr (!is_narrow_v<T>) {
    const std::array steps{a.data.row_stride, a.row.row_stride, a.col.row_stride,
                           dense.x.row_stride, sums.row_stride};
    if (sides == 1 && std::ranges::all_of(steps, [](auto step) { return step == 1; })) {
      take(Block<1, true>{});
    } else if (dense.x.col_stride == 1 && sums.col_stride == 1) {
      take(Block<widest_block<T>>{});
      take(Block<std::min(widest_block<T>, 8)>{});
      take(Block<4>{});
      take(Block<3>{});
      take(Block<2>{});
    }
  }
  take(Block<1>{});
}

/// One matrix and its x, for the loops over a Block.
template <class T, class Index, class Shape>
struct Factors {
  StridedView<const Index> row_indices;
  StridedView<const Index> col_indices;
  Values<T> values;
  Values<T> x;
  std::int64_t cols;
  std::int64_t entries;

  Factors(const Matrices& a, const Operands& dense, std::int64_t item)
      : row_indices(matrix_of<const Index>(Shape::known(a.row), item)),
        col_indices(matrix_of<const Index>(Shape::known(a.col), item)),
        values(Shape::known(a.data), item, a.format),
        x(Shape::known(dense.x), item, a.format),
        cols(a.cols),
        entries(a.entries) {}

  [[nodiscard]] std::int64_t row(std::int64_t p) const {
    return row_indices.data[p * row_indices.row_stride];
  }

  [[nodiscard]] std::int64_t col(std::int64_t p) const {
    return col_indices.data[p * col_indices.row_stride];
  }

  /// The processor's own prefetching falls behind on a matrix that is not in its caches.
  [[gnu::always_inline]] void fetch_after(std::int64_t p, StridedView<const Index> indices) const {
    constexpr std::int64_t most_cached_entries = 1 << 19;
    constexpr int distance = 512;
    if (entries <= most_cached_entries) [[likely]]
      return;
    __builtin_prefetch(values.address(p + distance, 0));
    __builtin_prefetch(indices.data + (p + distance) * indices.row_stride);
  }
};

/// Calls `body.operator()<T, Index>()` with the types of the values and of the indices.
template <class Body>
void with_types(const Matrices& a, const Body& body) {
  with_values(a.dtype, [&]<class T>() {
    a.wide ? body.template operator()<T, std::int64_t>()
           : body.template operator()<T, std::int32_t>();
  });
}

}  // namespace shoal::sparse
