// The indices of one matrix inside a kernel. None is trusted: an index out of range is skipped, and
// row or column pointers are clamped to the number of entries.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/views.hpp"
#include "sparse/matrices.hpp"

namespace shoal::sparse {

/// One index vector of a batch, of 32 or 64 bits.
template <class Void = const void>
class Indices {
 public:
  SHOAL_DEVICE Indices(const Strided<Void>& batch, std::int64_t item, bool wide)
      : data_(advanced(batch, wide ? 8 : 4, item).data), stride_(batch.row_stride), wide_(wide) {}

  SHOAL_DEVICE std::int64_t operator[](std::int64_t p) const {
    return wide_ ? static_cast<const std::int64_t*>(data_)[p * stride_]
                 : static_cast<const std::int32_t*>(data_)[p * stride_];
  }

  SHOAL_DEVICE void set(std::int64_t p, std::int64_t index) const {
    if (wide_) {
      static_cast<std::int64_t*>(data_)[p * stride_] = index;
    } else {
      static_cast<std::int32_t*>(data_)[p * stride_] = static_cast<std::int32_t>(index);
    }
  }

 private:
  Void* data_;
  std::int64_t stride_;
  bool wide_;
};

template <class Index>
SHOAL_DEVICE bool is_below(Index index, Index count) {
  using Unsigned = std::make_unsigned_t<Index>;
  return static_cast<Unsigned>(index) < static_cast<Unsigned>(count);
}

template <class Index>
SHOAL_DEVICE Index clamped(Index value, Index least, Index most) {
  return smaller(larger(value, least), most);
}

/// Binary search: the first index in [begin, end) that is not `before`, or `end`. All those that
/// are must come first.
template <class Index, class Before>
SHOAL_DEVICE Index first_not(Index begin, Index end, const Before& before) {
  SHOAL_UNROLL(1)
  while (begin < end) {
    const Index middle = begin + (end - begin) / 2;
    if (before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// The rows or the columns of a compressed matrix.
struct Lines {
  Indices<> starts;
  std::int64_t count;

  /// The line that holds an entry, among those from `begin` to `end`. `count` if none does.
  [[nodiscard]] SHOAL_DEVICE std::int64_t holding(std::int64_t p, std::int64_t begin,
                                                  std::int64_t end) const {
    return first_not(begin, end, [&](std::int64_t line) { return starts[line + 1] <= p; });
  }

  [[nodiscard]] SHOAL_DEVICE std::int64_t holding(std::int64_t p) const {
    return p < starts[0] ? count : holding(p, 0, count);
  }

  /// The same by a galloping search from line `near`, which is no later.
  [[nodiscard]] SHOAL_DEVICE std::int64_t holding(std::int64_t p, std::int64_t near) const {
    std::int64_t reach = 1;
    SHOAL_UNROLL(1)
    for (; near + reach <= count && starts[near + reach] <= p; reach *= 2) near += reach;
    return holding(p, near, smaller(near + reach - 1, count));
  }
};

/// The row and column of each entry of a COO or CSC matrix.
struct Pattern {
  Indices<> row;
  Indices<> col;
  std::int64_t rows;
  std::int64_t cols;
  bool by_columns;

  SHOAL_DEVICE Pattern(const Matrices& a, std::int64_t item)
      : row(a.row, item, a.wide),
        col(a.col, item, a.wide),
        rows(a.rows),
        cols(a.cols),
        by_columns(a.form == Form::by_columns) {}

  /// The entry's row, or `rows` if that is out of range: so padding sorts to the end.
  [[nodiscard]] SHOAL_DEVICE std::int64_t key(std::int64_t p) const {
    const std::int64_t index = row[p];
    return is_below(index, rows) ? index : rows;
  }

  /// The entry's column, which may be out of range.
  [[nodiscard]] SHOAL_DEVICE std::int64_t column(std::int64_t p) const {
    return by_columns ? Lines{col, cols}.holding(p) : col[p];
  }
};

}  // namespace shoal::sparse
