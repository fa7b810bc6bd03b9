// Triangular solves by a SIMD kernel. For a few right-hand sides, trsm spends most of its time in
// copying the triangle into blocks, and trsv in a call for each unknown.
#pragma once

#include <cstdint>

#include "linalg/lapack/matrix.hpp"

namespace shoal::lapack {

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

/// The entries of workspace for a triangle of this order, with any instruction set.
template <class T>
std::int64_t substitution_work(Int order);

/// Overwrites x with the triangle's inverse times x. The triangle is not empty, its rows or its
/// columns are contiguous, and the reciprocals of its diagonal are normal numbers.
template <class T>
void substitute_in_simd(const Triangle<T>& triangle, const Matrix<T>& x, T* work);

}  // namespace shoal::lapack
