// Views of one matrix inside a kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/scalar.hpp"
#include "shoal/types.hpp"

namespace shoal {

/// Where a view's entries live. It is part of the type because it sets the width of an offset and
/// how far ahead a loop should load.
enum class Memory : std::uint8_t { on_chip, device };

template <Memory Where>
using Offset = std::conditional_t<Where == Memory::on_chip, int, std::int64_t>;

/// Steps along a row, column or diagonal of a view, with at most two additions a step.
template <class T, Memory Where>
struct Cursor {
  T* at;
  Offset<Where> step;  ///< in bytes
  Offset<Where> step_growth = 0;

  /// Returns the current entry, and moves on to the next.
  SHOAL_INLINE T* next() {
    T* const entry = at;
    at = reinterpret_cast<T*>(reinterpret_cast<std::byte*>(at) + step);
    step += step_growth;
    return entry;
  }
};

/// A column-major matrix, whose leading dimension is `col_stride`.
template <class T, Memory Where>
struct MatrixView {
  using Scalar = T;
  static constexpr Memory memory = Where;

  T* data;
  Offset<Where> col_stride;

  [[nodiscard]] SHOAL_INLINE T* column(int j) const { return data + j * col_stride; }
  SHOAL_INLINE T& operator()(int i, int j) const { return column(j)[i]; }

  /// A cursor that starts at (i, j), and moves `down` rows and `across` columns a step.
  [[nodiscard]] SHOAL_INLINE Cursor<T, Where> walk(int i, int j, int down, int across) const {
    return {column(j) + i, (down + across * col_stride) * static_cast<int>(sizeof(T))};
  }

  static SHOAL_INLINE bool by_rows() { return false; }

  [[nodiscard]] SHOAL_INLINE MatrixView columns_reversed(int cols) const {
    return {column(cols - 1), -col_stride};
  }
};

/// An upper Hessenberg matrix, the entries (i, j) with i <= j + 1: packed by columns, or in place
/// in a full matrix. The last column has room for a subdiagonal entry too, so that it is no special
/// case.
template <class T, Memory Where>
class HessenbergView {
 public:
  using Scalar = T;
  static constexpr Memory memory = Where;

  static constexpr std::size_t packed_size(std::size_t n) { return n * (n + 3) / 2; }

  /// Column j starts at entry j (j + 3) / 2.
  static SHOAL_INLINE HessenbergView packed(std::byte* data) { return {data, 3 * half, half}; }

  static SHOAL_INLINE HessenbergView in_place(std::byte* data, Offset<Where> col_stride) {
    return {data, 2 * half * col_stride, 0};
  }

  [[nodiscard]] SHOAL_INLINE T* column(int j) const {
    return reinterpret_cast<T*>(data_ + j * (linear_ + quadratic_ * j));
  }
  SHOAL_INLINE T& operator()(int i, int j) const { return column(j)[i]; }

  [[nodiscard]] SHOAL_INLINE Cursor<T, Where> walk(int i, int j, int down, int across) const {
    return {column(j) + i, 2 * half * down + across * (linear_ + quadratic_ * (2 * j + across)),
            2 * across * across * quadratic_};
  }

 private:
  static constexpr int half = sizeof(T) / 2;

  SHOAL_INLINE HessenbergView(std::byte* data, Offset<Where> linear, Offset<Where> quadratic)
      : data_(data), linear_(linear), quadratic_(quadratic) {}

  std::byte* data_;
  Offset<Where> linear_;  // in bytes
  Offset<Where> quadratic_;
};

/// One matrix of a caller's batch.
template <class T>
struct StridedView {
  using Scalar = T;
  static constexpr Memory memory = Memory::device;

  T* data;
  std::int64_t row_stride;
  std::int64_t col_stride;

  SHOAL_INLINE T& operator()(int i, int j) const { return data[i * row_stride + j * col_stride]; }

  /// Whether the layout is row-major: the step along a row is the shorter one.
  [[nodiscard]] SHOAL_INLINE bool by_rows() const {
    return larger(col_stride, -col_stride) < larger(row_stride, -row_stride);
  }

  [[nodiscard]] SHOAL_INLINE StridedView columns_reversed(int cols) const {
    return {data + (cols - 1) * col_stride, row_stride, -col_stride};
  }
};

constexpr Input as_input(const Output& batch) {
  return {batch.data, batch.batch_stride, batch.row_stride, batch.col_stride};
}

template <class Void>
constexpr Strided<Void> transposed(const Strided<Void>& batch) {
  return {batch.data, batch.batch_stride, batch.col_stride, batch.row_stride};
}

template <class Void>
using ByteOf = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;

/// The operand with its origin moved on by so many matrices, rows and columns.
template <class Void>
SHOAL_INLINE Strided<Void> advanced(Strided<Void> batch, std::size_t entry_bytes,
                                    std::int64_t matrices, std::int64_t rows = 0,
                                    std::int64_t cols = 0) {
  const std::int64_t offset =
      matrices * batch.batch_stride + rows * batch.row_stride + cols * batch.col_stride;
  batch.data =
      static_cast<ByteOf<Void>*>(batch.data) + offset * static_cast<std::int64_t>(entry_bytes);
  return batch;
}

/// Matrix `item` of a batch, which must be aligned to T. For a complex input, see InputView.
template <class T, class Void>
SHOAL_INLINE StridedView<T> matrix_of(const Strided<Void>& batch, std::int64_t item) {
  return {static_cast<T*>(batch.data) + item * batch.batch_stride, batch.row_stride,
          batch.col_stride};
}

/// One matrix of an input, which need only be aligned to its real type.
template <class T>
class InputView {
 public:
  SHOAL_INLINE InputView(const Input& batch, std::int64_t item)
      : view_(matrix_of<const Parts>(batch, item)), batch_stride_(batch.batch_stride) {}

  /// The matrix so many further on in the batch.
  [[nodiscard]] SHOAL_INLINE InputView later(int items) const {
    InputView moved = *this;
    moved.view_.data += items * batch_stride_;
    return moved;
  }

  SHOAL_INLINE T operator()(int i, int j) const { return view_(i, j).value(); }

  /// A cursor over the entries (i, j), (i + step, j), ..., at one addition a step.
  [[nodiscard]] SHOAL_INLINE auto down(int i, int j, int step) const {
    return ColumnCursor{view_.data + (i * view_.row_stride + j * view_.col_stride),
                        step * view_.row_stride};
  }

  [[nodiscard]] SHOAL_INLINE bool by_rows() const { return view_.by_rows(); }

 private:
  struct Parts {
    Real<T> part[is_complex_v<T> ? 2 : 1];

    [[nodiscard]] SHOAL_INLINE T value() const {
      if constexpr (is_complex_v<T>) {
        return {part[0], part[1]};
      } else {
        return part[0];
      }
    }
  };

  struct ColumnCursor {
    const Parts* at;
    std::int64_t step;

    [[nodiscard]] SHOAL_INLINE T value() const { return at->value(); }
    SHOAL_INLINE void advance() { at += step; }
  };

  StridedView<const Parts> view_;
  std::int64_t batch_stride_;
};

}  // namespace shoal
