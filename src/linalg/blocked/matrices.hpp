// A view of the same submatrix of each matrix of a batch, and the allocator of scratch matrices.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arena.hpp"
#include "core/views.hpp"

namespace shoal::blocked {

/// Plain data, for the host and for kernels. A vector is one column.
struct Matrices {
  Output at;
  Dtype dtype = Dtype::float64;
  int rows = 0;
  int cols = 0;
  bool conjugated = false;  ///< `reader` conjugates the entries; `view` does not

  [[nodiscard]] bool empty() const { return rows == 0 || cols == 0; }

  [[nodiscard]] Matrices block(int row, int col, int height, int width) const {
    const bool has_entries = height > 0 && width > 0;
    return {has_entries ? advanced(at, size_of(dtype), 0, row, col) : at, dtype, height, width,
            conjugated};
  }
  [[nodiscard]] Matrices from(int row, int col) const {
    return block(row, col, rows - row, cols - col);
  }
  [[nodiscard]] Matrices row_range(int first, int count) const {
    return block(first, 0, count, cols);
  }
  [[nodiscard]] Matrices col_range(int first, int count) const {
    return block(0, first, rows, count);
  }

  [[nodiscard]] Matrices transpose() const {
    return {transposed(at), dtype, cols, rows, conjugated};
  }
  [[nodiscard]] Matrices conjugate() const {
    return {at, dtype, rows, cols, is_complex(dtype) && !conjugated};
  }
  [[nodiscard]] Matrices adjoint() const { return transpose().conjugate(); }

  /// One matrix, in a kernel.
  template <class T>
  [[nodiscard]] SHOAL_INLINE StridedView<T> view(std::int64_t item) const {
    return matrix_of<T>(at, item);
  }

  /// One matrix as a function of (i, j). Unlike `view`, it serves for a caller's input or a
  /// conjugate.
  template <class T>
  [[nodiscard]] SHOAL_INLINE auto reader(std::int64_t item) const {
    return [entries = InputView<T>({at.data, at.batch_stride, at.row_stride, at.col_stride}, item),
            flips = conjugated](int i, int j) {
      const T entry = entries(i, j);
      return flips ? conj(entry) : entry;
    };
  }

  [[nodiscard]] SHOAL_INLINE bool by_rows() const { return view<char>(0).by_rows(); }
};

/// A caller's operand. An input is never written.
template <class Void>
Matrices matrices_of(const Strided<Void>& operand, Dtype dtype, std::int64_t rows,
                     std::int64_t cols) {
  return {{const_cast<void*>(static_cast<const void*>(operand.data)), operand.batch_stride,
           operand.row_stride, operand.col_stride},
          dtype,
          static_cast<int>(rows),
          static_cast<int>(cols)};
}

/// A bump allocator over the workspace. What is taken from a copy is free again once the copy is
/// gone, so steps take it by value. A default-constructed one only counts bytes.
class Scratch {
 public:
  Scratch() = default;
  Scratch(Workspace workspace, std::int64_t batch) : workspace_(workspace), batch_(batch) {}

  /// A column-major matrix for each of the batch, with columns aligned to 16 bytes. Throws Error if
  /// there is no room.
  Matrices take(Dtype dtype, std::int64_t rows, std::int64_t cols = 1);

  /// All that is left.
  [[nodiscard]] Workspace rest() const;

  /// What has been taken for each matrix.
  [[nodiscard]] std::size_t bytes() const { return arena_.size(); }

 private:
  Workspace workspace_;
  std::int64_t batch_ = 0;
  Arena arena_;
};

}  // namespace shoal::blocked
