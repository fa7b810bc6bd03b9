// The cyclic Jacobi method for a Hermitian matrix in one lane's registers. Its test is relative to
// the diagonal, so a graded positive definite matrix keeps its small eigenvalues (Demmel and
// Veselic, 1992).
#pragma once

#include "linalg/eigh_svd/jacobi.hpp"

namespace shoal::eigh {

/// Reads the lower triangle of the column-major N x N `matrix`. Leaves the eigenvalues in `values`,
/// ascending, and if `vectors` the normalized eigenvectors in `matrix`. Returns the matrix's info.
template <int N, class T>
SHOAL_DEVICE std::int32_t solve_in_registers(T* matrix, Real<T>* values, bool vectors, int sweeps) {
  using R = Real<T>;
  using Matrix = eigh_svd::FixedMatrix<T, N>;
  Matrix a;  // only its lower triangle is updated
  Matrix::each([&](int i, int j) { a(i, j) = i >= j ? matrix[i + j * N] : T{0}; });
  const R unscale = a.scale_to(Limits<R>::max_exponent / 2 - 8);
  R d[N];
  unrolled<N>([&](int k) { d[k] = real(a(k, k)); });
  Matrix v;
  v.set_identity();

  const auto entry = [&](int i, int j) { return i > j ? a(i, j) : conj(a(j, i)); };
  const auto set_entry = [&](int i, int j, T value) {
    a(larger(i, j), smaller(i, j)) = i > j ? value : conj(value);
  };
  const std::int32_t info = eigh_svd::sweep_until_done(unscale, sweeps, [&] {
    constexpr R tolerance = Limits<R>::epsilon * Limits<R>::epsilon / 4;
    bool rotated = false;
    Matrix::each_pair([&](int p, int q) {
      const R limit = tolerance * std::fabs(d[p] * d[q]) + Limits<R>::underflow_floor;
      if (abs_squared(a(q, p)) <= limit) return;
      rotated = true;
      const eigh_svd::JacobiRotation<T> rotation(d[p], d[q], entry(p, q));
      d[p] -= rotation.shift();
      d[q] += rotation.shift();
      a(q, p) = T{0};
      unrolled<N>([&](int i) {
        if (i == p || i == q) return;
        T x = entry(i, p);
        T y = entry(i, q);
        rotation.apply(x, y);
        set_entry(i, p, x);
        set_entry(i, q, y);
      });
      if (vectors) rotation.apply(v, p, q);
    });
    return rotated;
  });

  Matrix::each_pair([&](int p, int q) {
    const bool wrong = d[q] < d[p];
    Matrix::swap_if(wrong, d[p], d[q]);
    if (vectors) v.swap_columns_if(wrong, p, q);
  });
  unrolled<N>([&](int k) { values[k] = d[k] * unscale; });
  if (vectors) {
    unrolled<N>([&](int j) { v.normalize(j); });
    unrolled<N * N>([&](int k) { matrix[k] = v.at[k]; });
  }
  return info;
}

}  // namespace shoal::eigh
