// Products and triangular solves by the BLAS that comes with LAPACK, on operands where they lie.
#pragma once

#include <limits>
#include <vector>

#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/short_triangle.hpp"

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

/// One triangle of a square matrix.
template <class T>
struct Triangle {
  ConstMatrix<T> a;
  bool upper;
  bool unit_diagonal = false;
  bool conjugated = false;

  [[nodiscard]] Triangle transposed(bool really = true) const {
    return {a.transposed(really), upper != really, unit_diagonal, conjugated};
  }

  [[nodiscard]] Triangle adjoint() const {
    return {a.transposed(), !upper, unit_diagonal, !conjugated};
  }
};

/// Overwrites x with the triangle's inverse times x. Both have a Layout, and neither is empty. A
/// LAPACK may be provided without its BLAS, and then trtrs serves.
template <class T>
void substitute(const external::LapackRoutines<T>& routines, const Triangle<T>& triangle,
                const Matrix<T>& x) {
  // trsm first copies the triangle into blocks, which takes as long as a few calls of trsv.
  constexpr Int most_vectors = 2;
  const Layout of_a = layout_of(triangle.a);
  const Layout of_x = layout_of(x);
  const bool has_blas = routines.has_substitution();
  const bool by_vectors = x.cols <= most_vectors;
  if constexpr (!is_complex_v<T>) {
    if (by_vectors && x.row_stride == 1 && is_short_triangle(x.rows)) {
      for (Int j = 0; j < x.cols; ++j)
        substitute_short(triangle.a, triangle.upper, triangle.unit_diagonal, &x(0, j));
      return;
    }
  }
  // A row-major x is solved from the right, as x^T A^-T.
  const bool from_right = has_blas && of_x.transposed && !by_vectors;
  const bool transposes = of_a.transposed != from_right;
  const bool conjugates = is_complex_v<T> && triangle.conjugated;
  const char* const side = triangle.upper != of_a.transposed ? "U" : "L";
  const char* const diagonal = triangle.unit_diagonal ? "U" : "N";
  const char* operation = conjugates ? "C" : "T";
  if (!transposes) operation = "N";

  // BLAS has no conjugate without a transpose.
  if (conjugates && !transposes) conjugate(x);
  if (!has_blas) {
    std::vector<T> room(static_cast<std::size_t>(x.rows) * x.cols);
    const Matrix<T> sides = columns(room.data(), x.rows, x.cols);
    Int ignored = 0;
    copy(x, sides);
    routines.solve_triangle(side, operation, diagonal, &x.rows, &x.cols, triangle.a.parts,
                            &of_a.leading, room.data(), &x.rows, &ignored, 1, 1, 1);
    copy(sides, x);
  } else if (by_vectors) {
    const Int step = of_x.transposed ? of_x.leading : 1;
    for (Int j = 0; j < x.cols; ++j) {
      routines.substitute_vector(side, operation, diagonal, &x.rows, triangle.a.parts,
                                 &of_a.leading, &x(0, j), &step, 1, 1, 1);
    }
  } else {
    const Matrix<T> stored = x.transposed(from_right);
    const T one{1};
    routines.substitute(from_right ? "R" : "L", side, operation, diagonal, &stored.rows,
                        &stored.cols, &one, triangle.a.parts, &of_a.leading, x.data(),
                        &of_x.leading, 1, 1, 1, 1);
  }
  if (conjugates && !transposes) conjugate(x);
}

}  // namespace shoal::lapack
