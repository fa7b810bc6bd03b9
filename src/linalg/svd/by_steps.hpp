// gesdd's steps for a CPU: SIMD kernels reduce the matrix and transform the vectors back, and
// LAPACK decomposes the bidiagonal form.
#pragma once

#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/plan.hpp"
#include "linalg/lapack/reflectors.hpp"
#include "linalg/svd/simd_job.hpp"
#include "platform/simd/dispatch.hpp"

namespace shoal::svd {

/// For a square or tall matrix.
template <class T>
struct BySteps {
  using Int = lapack::Int;
  using R = Real<T>;

  const external::LapackRoutines<T>* routines;
  Int m;
  Int n;
  Int u_columns;  ///< 0 without vectors

  struct Arrays {
    T* work;
    T* tau;
    T* right;  ///< the reflectors
    R* coupling;
    R* u;  ///< this and the next: of the bidiagonal form
    R* vt;
    R* reals;
    Int* integers;
  };

  [[nodiscard]] bool serve(const Problem& problem) const {
    return lapack::reflects_in_simd(problem, m, n) && routines->divide_bidiagonal != nullptr;
  }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const Int square = u_columns > 0 ? n * n : 0;
    return {scratch.take<T>(std::max(stride() * (n + simd::BidiagonalFormJob::more_columns),
                                     lapack::Reflectors<T>::work_size(m))),
            scratch.take<T>(2 * n),
            scratch.take<T>(square),
            scratch.take<R>(n),
            scratch.take<R>(square),
            scratch.take<R>(square),
            scratch.take<R>(std::int64_t{3} * square + std::int64_t{4} * n),
            scratch.take<Int>(std::int64_t{8} * n)};
  }

  /// The matrices are column-major, with no padding. It overwrites `a`, and returns LAPACK's info.
  [[nodiscard]] Int decompose(T* a, R* values, T* u, T* vh, const Arrays& x) const {
    const bool vectors = u_columns > 0;
    const simd::BidiagonalFormJob job{
        a, m, n, values, x.coupling, x.tau, vectors ? x.right : nullptr, x.work, stride()};
    simd::launch<T>(simd::instruction_set(), job, {0, 1});
    Int info = 0;
    routines->divide_bidiagonal("U", vectors ? "I" : "N", &n, values, x.coupling, x.u, &n, x.vt, &n,
                                nullptr, nullptr, x.reals, x.integers, &info, 1, 1);
    if (info != 0 || !vectors) return info;

    const auto left = lapack::columns(u, m, u_columns);
    std::fill_n(u, m * u_columns, T{0});
    for (Int j = 0; j < n; ++j)
      std::transform(x.u + j * n, x.u + (j + 1) * n, &left(0, j), [](R entry) { return T{entry}; });
    for (Int j = n; j < u_columns; ++j) left(j, j) = T{1};
    lapack::Reflectors<T>{lapack::columns(a, m, n), x.tau, x.work}.apply(left, false);

    std::transform(x.vt, x.vt + n * n, vh, [](R entry) { return T{entry}; });
    if (n == 1) return info;
    const lapack::Reflectors<T> p{lapack::columns(x.right, n, n).block(1, 0, n - 1, n - 1),
                                  x.tau + n, x.work};
    p.apply(lapack::columns(vh, n, n).transposed().block(1, 0, n - 1, n), false);
    if constexpr (is_complex_v<T>)
      std::transform(vh, vh + n * n, vh, [](T entry) { return conj(entry); });
    return info;
  }

 private:
  [[nodiscard]] Int stride() const { return lapack::Scratch::padded<T>(m); }
};

}  // namespace shoal::svd
