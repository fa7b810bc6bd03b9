// Products and triangular solves by the BLAS that comes with LAPACK, on operands where they lie.
#pragma once

#include <limits>

#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/triangle.hpp"

namespace shoal::lapack {

/// A matrix as BLAS sees it: a column-major array that holds the matrix, or else its transpose.
struct Layout {
  bool transposed = false;
  Int leading = 0;  ///< 0 if BLAS cannot step through the matrix

  explicit operator bool() const { return leading > 0; }
};

template <class T>
Layout layout_of(const ConstMatrix<T>& given) {
  for (const bool transposed : {!given.by_columns(), given.by_columns()}) {
    const ConstMatrix<T> a = given.transposed(transposed);
    const std::int64_t leading = a.cols == 1 ? a.rows : a.col_stride;
    if ((a.rows == 1 || a.row_stride == 1) && leading >= a.rows &&
        leading * a.cols <= std::numeric_limits<Int>::max()) {
      return {transposed, static_cast<Int>(leading)};
    }
  }
  return {};
}

/// c = a b. All three have a Layout, and none is empty.
template <class T>
void multiply_into(const external::LapackRoutines<T>& routines, const ConstMatrix<T>& a,
                   const ConstMatrix<T>& b, const Matrix<T>& c) {
  const auto [turned, leading] = layout_of(c);
  const ConstMatrix<T> left = turned ? b.transposed() : a;
  const ConstMatrix<T> right = turned ? a.transposed() : b;
  const Layout of_left = layout_of(left);
  const Layout of_right = layout_of(right);
  const T one{1};
  const T zero{0};
  routines.multiply(of_left.transposed ? "T" : "N", of_right.transposed ? "T" : "N", &left.rows,
                    &right.cols, &left.cols, &one, left.parts, &of_left.leading, right.parts,
                    &of_right.leading, &zero, c.data(), &leading, 1, 1);
}

/// Whether `substitute` leaves BLAS out. A LAPACK may be provided without it.
template <class T>
bool substitutes_in_simd(const external::LapackRoutines<T>& routines, Int order, Int sides) {
  constexpr Int most_sides = 32;
  constexpr Int max_order_for_more = 1024 / sizeof(T);
  return sides <= most_sides || order <= max_order_for_more || routines.substitute == nullptr;
}

/// Overwrites x with the triangle's inverse times x. Both have a Layout, and neither is empty.
/// `work` has the size of `substitution_work`.
template <class T>
void substitute(const external::LapackRoutines<T>& routines, const Triangle<T>& triangle,
                const Matrix<T>& x, T* work) {
  if (substitutes_in_simd(routines, x.rows, x.cols)) return substitute_in_simd(triangle, x, work);
  const Layout of_a = layout_of(triangle.a);
  // A row-major x is solved from the right, as x^T A^-T.
  const auto [from_right, leading] = layout_of(x);
  const bool transposes = of_a.transposed != from_right;
  const bool conjugates = is_complex_v<T> && triangle.conjugated;
  const char* operation = conjugates ? "C" : "T";
  if (!transposes) operation = "N";
  const Matrix<T> stored = x.transposed(from_right);
  const T one{1};
  // BLAS has no conjugate without a transpose.
  if (conjugates && !transposes) conjugate(x);
  routines.substitute(from_right ? "R" : "L", triangle.upper != of_a.transposed ? "U" : "L",
                      operation, triangle.unit_diagonal ? "U" : "N", &stored.rows, &stored.cols,
                      &one, triangle.a.parts, &of_a.leading, x.data(), &leading, 1, 1, 1, 1);
  if (conjugates && !transposes) conjugate(x);
}

}  // namespace shoal::lapack
