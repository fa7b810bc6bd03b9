// The one-sided Jacobi method for a square matrix in one lane's registers (Hestenes, 1958). U comes
// from a QR factorization of the orthogonal columns, so it is unitary whatever their lengths.
#pragma once

#include "linalg/eigh_svd/jacobi.hpp"
#include "team/reflector.hpp"

namespace shoal::svd {

template <class T, int N>
SHOAL_DEVICE Real<T> column_square(eigh_svd::FixedMatrix<T, N>& a, int j) {
  Real<T> sum = 0;
  unrolled<N>([&](int i) { sum += abs_squared(a(i, j)); });
  return sum;
}

/// Rotates columns p and q of `a`, and of `v` if that is wanted, unless they are orthogonal.
template <class T, int N>
SHOAL_DEVICE bool orthogonalize(eigh_svd::FixedMatrix<T, N>& a, eigh_svd::FixedMatrix<T, N>& v,
                                bool vectors, int p, int q) {
  using R = Real<T>;
  constexpr R tolerance = 4 * Limits<R>::epsilon * Limits<R>::epsilon;
  const R first = column_square(a, p);
  const R second = column_square(a, q);
  T overlap{0};
  unrolled<N>([&](int i) { overlap = multiply_add(conj(a(i, p)), a(i, q), overlap); });
  // A column of rounding noise may only shrink and never get orthogonal. The final QR handles it.
  const R both = first + second;
  const R limit = tolerance * (first * second + (tolerance * both) * both);
  if (abs_squared(overlap) <= limit + Limits<R>::underflow_floor) return false;
  const eigh_svd::JacobiRotation<T> rotation(first, second, overlap);
  rotation.apply(a, p, q);
  if (vectors) rotation.apply(v, p, q);
  return true;
}

/// Takes the column-major N x N `matrix`. Leaves the singular values in `values`, descending, and
/// if `vectors` U in `matrix` and V in `right`. Returns the matrix's info.
template <int N, class T>
SHOAL_DEVICE std::int32_t solve_in_registers(T* matrix, T* right, Real<T>* values, bool vectors,
                                             int sweeps) {
  using R = Real<T>;
  using Matrix = eigh_svd::FixedMatrix<T, N>;
  Matrix a;
  unrolled<N * N>([&](int k) { a.at[k] = matrix[k]; });
  const R unscale = a.scale_to(Limits<R>::max_exponent / 4 - 5);
  Matrix v;
  v.set_identity();
  const std::int32_t info = eigh_svd::sweep_until_done(unscale, sweeps, [&] {
    bool rotated = false;
    Matrix::each_pair([&](int p, int q) { rotated |= orthogonalize(a, v, vectors, p, q); });
    return rotated;
  });

  R sizes[N];
  unrolled<N>([&](int j) {
    sizes[j] = norm_from_square(RegisterTeam<N>{}, column_square(a, j), 0, N,
                                [&](int i) { return a(i, j); });
  });
  Matrix::each_pair([&](int p, int q) {
    const bool wrong = sizes[q] > sizes[p];
    Matrix::swap_if(wrong, sizes[p], sizes[q]);
    a.swap_columns_if(wrong && vectors, p, q);
    v.swap_columns_if(wrong && vectors, p, q);
  });
  unrolled<N>([&](int k) { values[k] = sizes[k] * unscale; });
  if (!vectors) return info;

  const RegisterTeam<N> team;
  T tau[N];
  unrolled<N>([&](int k) {
    tau[k] = make_reflector(team, a.column(k), k, N);
    reflect_columns(team, a.view(), k + 1, N, Reflector<T>{a.column(k), k, N, conj(tau[k])});
  });
  Matrix u;
  Matrix::each([&](int i, int j) { u(i, j) = T{0}; });
  unrolled<N>([&](int j) {
    u(j, j) = v.normalize(j) * std::copysign(R{1}, real(a(j, j)));
    unrolled<N>([&](int i) { right[i + j * N] = v(i, j); });
  });
  unrolled<N>([&](int done) {
    const int k = N - 1 - done;
    reflect_columns(team, u.view(), k, N, Reflector<T>{a.column(k), k, N, tau[k]});
  });
  unrolled<N * N>([&](int k) { matrix[k] = u.at[k]; });
  return info;
}

}  // namespace shoal::svd
