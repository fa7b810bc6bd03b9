// Householder reflectors I - tau v v^H in LAPACK's convention, as in team/reflector.hpp. They are
// compiled once, in householder_simd.cpp.
#pragma once

#include "linalg/simd/matrix.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

template <class T>
struct Householder {
  /// larfg: overwrites x[0] with beta and the rest of its `count` entries with v, and gives tau.
  static Pack<T> make(Line<T> x, int count);

  /// larf: A := H A for a rows x cols A. v[0] is taken to be 1.
  static void reflect_columns(const Matrix<T>& a, int rows, int cols, Line<T> v,
                              const Pack<T>& tau);

  /// A := A H.
  static void reflect_rows(const Matrix<T>& a, int rows, int cols, Line<T> v, const Pack<T>& tau);

  /// geqrf: leaves R in the upper triangle, and the reflectors below it.
  static void factor(const Matrix<T>& a, int rows, int cols, Pack<T>* tau);

  /// orgqr: the first `cols` columns of the product of `count` reflectors. Reflector k is in column
  /// k of `reflectors`, and acts on the rows from k + `shift` on.
  static void form_product(const Matrix<T>& q, int rows, int cols, const Matrix<T>& reflectors,
                           const Pack<T>* tau, int count, int shift);
};

extern template struct Householder<float>;
extern template struct Householder<double>;
extern template struct Householder<Complex<float>>;
extern template struct Householder<Complex<double>>;

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
