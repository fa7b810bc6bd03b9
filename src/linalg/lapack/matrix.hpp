// One matrix in host memory, with its sizes: a caller's operand, or an array in scratch.
#pragma once

#include <cstdint>

#include "core/views.hpp"
#include "external/lapack.hpp"

namespace shoal::lapack {

using Int = external::LapackInt;

/// With any strides. As an input, it may be aligned only to its real type.
template <class T>
struct ConstMatrix {
  const Real<T>* parts;
  Int rows;
  Int cols;
  std::int64_t row_stride;
  std::int64_t col_stride;

  [[nodiscard]] const Real<T>* at(std::int64_t i, std::int64_t j) const {
    return parts + (i * row_stride + j * col_stride) * (is_complex_v<T> ? 2 : 1);
  }

  T operator()(std::int64_t i, std::int64_t j) const {
    if constexpr (is_complex_v<T>) {
      return {at(i, j)[0], at(i, j)[1]};
    } else {
      return *at(i, j);
    }
  }

  /// Whether its columns are contiguous. Of a single row or column, whether that one is a column.
  [[nodiscard]] bool by_columns() const { return cols == 1 || (rows > 1 && row_stride == 1); }

  [[nodiscard]] ConstMatrix transposed(bool really = true) const {
    return really ? ConstMatrix{parts, cols, rows, col_stride, row_stride} : *this;
  }

  [[nodiscard]] ConstMatrix block(Int row, Int col, Int height, Int width) const {
    return {at(row, col), height, width, row_stride, col_stride};
  }
};

/// Its rows or its columns are contiguous.
template <class T>
struct Matrix : ConstMatrix<T> {
  using Scalar = T;

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(const_cast<Real<T>*>(this->parts)); }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the same, but writable
  T& operator()(std::int64_t i, std::int64_t j) const {
    return data()[i * this->row_stride + j * this->col_stride];
  }

  [[nodiscard]] Matrix transposed(bool really = true) const {
    return {ConstMatrix<T>::transposed(really)};
  }

  [[nodiscard]] Matrix block(Int row, Int col, Int height, Int width) const {
    return {ConstMatrix<T>::block(row, col, height, width)};
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

/// A column-major array with no padding.
template <class T>
Matrix<T> columns(T* entries, Int rows, Int cols = 1) {
  return {{reinterpret_cast<Real<T>*>(entries), rows, cols, 1, rows}};
}

/// Matrix `index` of a batch.
template <class T>
ConstMatrix<T> input(const Input& batch, std::int64_t index, Int rows, Int cols) {
  return {static_cast<const Real<T>*>(advanced(batch, sizeof(T), index).data), rows, cols,
          batch.row_stride, batch.col_stride};
}

template <class T>
Matrix<T> output(const Output& batch, std::int64_t index, Int rows, Int cols = 1) {
  return {input<T>(as_input(batch), index, rows, cols)};
}

/// For a stage of a solver: the matrix is at every index of this batch.
template <class T>
Output as_output(const Matrix<T>& a) {
  return {a.data(), 0, a.row_stride, a.col_stride};
}

/// Sets a(i, j) = entry(i, j), in the order of a's memory.
template <class T, class Entry>
void assign(const Matrix<T>& a, const Entry& entry) {
  if (a.by_columns()) {
    for (Int j = 0; j < a.cols; ++j) {
      for (Int i = 0; i < a.rows; ++i) a(i, j) = entry(i, j);
    }
  } else {
    for (Int i = 0; i < a.rows; ++i) {
      for (Int j = 0; j < a.cols; ++j) a(i, j) = entry(i, j);
    }
  }
}

}  // namespace shoal::lapack
