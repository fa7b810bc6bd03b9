// The product of interleaved matrices. It is compiled once, in product_simd.cpp.
#pragma once

#include "linalg/simd/matrix.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

/// C := A B for a rows x cols C and an A of `depth` columns, or if it `adds` C := C + A B.
template <class T>
void multiply(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b, int rows, int cols,
              int depth, bool adds = false);

/// out := V diag(weights) V^H for an n x k V, by way of the n x k `spare`. In the lanes whose
/// weights are real, it is exactly Hermitian.
template <class T, class Weight>
void congruence(const Matrix<T>& out, const Matrix<T>& v, const Pack<Weight>* weights, int n, int k,
                const Matrix<T>& spare) {
  MaskOf<T> is_hermitian = MaskOf<T>::all();
  for (int l = 0; l < k; ++l) is_hermitian &= equal(imag(weights[l]), 0);
  for_entries(n, k, [&](int i, int l) { spare(i, l) = conj(v(i, l)) * weights[l]; });
  multiply(out, v, spare.transposed(), n, n, k);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < j; ++i) out(i, j) = select(is_hermitian, conj(out(j, i)), out(i, j));
    out(j, j) = select(is_hermitian, Pack<T>(real(out(j, j))), out(j, j));
  }
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
