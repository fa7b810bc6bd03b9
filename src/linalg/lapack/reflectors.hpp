// geqrf, orgqr and ormqr for short columns, by a SIMD kernel. At such sizes LAPACK calls BLAS once
// for each column of each update, or builds blocks that cost as much as they save.
#pragma once

#include <algorithm>
#include <cstdint>

#include "linalg/lapack/matrix.hpp"
#include "shoal/problem.hpp"

namespace shoal::lapack {

/// Whether `Reflectors` should act on a matrix of these sizes. One column takes as long as a strip
/// of them. Backend::vendor keeps to LAPACK's own routines.
inline bool reflects_in_simd(const Problem& problem, std::int64_t rows, std::int64_t cols) {
  constexpr std::int64_t max_rows = 512;
  constexpr std::int64_t rows_for_each_column = 12;
  return problem.backend == Backend::automatic &&
         rows <= std::min(max_rows, cols * rows_for_each_column);
}

/// Whether `FewColumns` should apply Q to so many. It comes before `Reflectors`.
inline bool has_few_columns(const Problem& problem, std::int64_t rows, std::int64_t cols) {
  constexpr std::int64_t max_cols = 48;
  constexpr std::int64_t rows_for_each_column = 3;
  return problem.backend == Backend::automatic && cols <= max_cols &&
         rows >= cols * rows_for_each_column;
}

/// What either adds to the name of a route.
inline constexpr const char* with_simd_reflectors = ", with reflectors in SIMD";

template <class T>
struct Reflectors {
  Matrix<T> packed;  ///< column-major, with a column for each
  T* tau;
  T* work;

  [[nodiscard]] static Int work_size(Int rows);

  /// Makes `packed` and `tau` from the matrix in `packed`, which may have more columns than rows.
  void factor(const external::LapackRoutines<T>& routines) const;

  /// Overwrites c with Q c, or with Q^H c.
  void apply(const Matrix<T>& c, bool adjoint) const;

  /// Puts the first `cols` columns of Q in the place of `packed`, which has room for them.
  void form_q(Int cols) const;
};

/// ormqr for columns of any length. It reads the reflectors once, a panel at a time.
template <class T>
struct FewColumns {
  ConstMatrix<T> packed;  ///< with any strides, and a column for each reflector
  const T* tau;
  T* work;

  [[nodiscard]] static std::int64_t work_size(Int rows, Int reflectors, Int cols);

  /// Overwrites c with Q c, or with Q^H c. If a reflector is not finite, no column of the result
  /// is.
  void apply(const Matrix<T>& c, bool adjoint) const;
};

}  // namespace shoal::lapack
