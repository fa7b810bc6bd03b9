// Solves with triangular factors through BLAS: the last step of every solve, and the whole of
// cho_solve, lu_solve and solve_triangular.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "linalg/lapack/blas.hpp"
#include "linalg/lapack/plan.hpp"
#include "team/equilibration.hpp"

namespace shoal::lapack {

/// The place of the first zero on the diagonal, from 1, or else `info_ok`. OpenBLAS multiplies by
/// reciprocals, so an entry whose reciprocal is not a normal number gives `info_declined`.
template <class T>
std::int32_t diagonal_info(const ConstMatrix<T>& a) {
  constexpr Real<T> smallest = Limits<Real<T>>::smallest;
  std::int32_t info = info_ok;
  for (Int k = std::min(a.rows, a.cols) - 1; k >= 0; --k) {
    const T entry = a(k, k);
    if (abs_max(entry) >= smallest && abs1(entry) <= 1 / smallest) [[likely]]
      continue;
    if (!(entry == T{0})) return info_declined;
    info = k + 1;
  }
  return info;
}

/// Whether the entries off the diagonal are finite, given the solutions `x` that BLAS has found
/// with them. The reference BLAS skips a product with zero, which would swallow a NaN. But a finite
/// solution with no zero has met every entry, and then the triangle need not be read again.
template <class T>
bool is_finite_triangle(const Triangle<T>& given, const Matrix<T>& x) {
  Int met = 0;
  while (met < x.rows && abs1(x(met, 0)) > 0 && is_finite(x(met, 0))) ++met;
  if (met == x.rows) return true;
  const Triangle<T> triangle = given.transposed(!given.a.by_columns());
  const Int n = x.rows;
  for (Int k = 1; k < n; ++k) {
    if (!all_finite(triangle.upper ? triangle.a.block(0, k, k, 1)
                                   : triangle.a.block(k, k - 1, n - k, 1))) {
      return false;
    }
  }
  return true;
}

/// Swaps row k of x with row pivot(k), for each k from the first or, if `backward`, from the last.
/// A pivot out of range is skipped.
template <class T, class Pivot>
void swap_rows(const Matrix<T>& x, const Pivot& pivot, bool backward = false) {
  const Int width = x.by_columns() ? 1 : x.cols;
  for (Int j = 0; j < x.cols; j += width) {
    for (Int done = 0; done < x.rows; ++done) {
      const Int k = backward ? x.rows - 1 - done : done;
      if (const Int row = pivot(k); row >= 0 && row < x.rows && row != k)
        std::swap_ranges(&x(k, j), &x(k, j) + width, &x(row, j));
    }
  }
}

/// The name of a route that is made of `substitute`.
template <class T>
const char* substitution_routine(const external::LapackRoutines<T>& routines, Int order,
                                 Int sides) {
  return substitutes_in_simd(routines, order, sides) ? "trsm, in SIMD" : "trsm";
}

/// Calls `solve()`, which overwrites the right-hand sides `x` with the solutions, while those are
/// scaled into range. `shifts`, if given, is the equilibration of the matrix, with its rows in the
/// order of x's.
template <class T, class Solve>
void solve_in_range(const Matrix<T>& x, const Shifts* shifts, const Solve& solve) {
  const Scaling scaling{shifts, x.rows};
  const bool scales = shifts != nullptr || extremes(x).exceed(summable_exponent<Real<T>>);
  std::vector<int> side_shifts(scales ? x.cols : 0);
  for (Int j = 0; scales && j < x.cols; ++j) {
    side_shifts[j] = scaling.of_side([&](int i) { return x(i, j); });
    for (Int i = 0; i < x.rows; ++i) x(i, j) = scaling.scaled(x(i, j), i, side_shifts[j]);
  }
  solve();
  for (Int j = 0; scales && j < x.cols; ++j) {
    for (Int i = 0; i < x.rows; ++i) x(i, j) = scaling.restored(x(i, j), i, side_shifts[j]);
  }
}

/// The LAPACK route of cho_solve, lu_solve and solve_triangular.
Plan plan_substitution(const Problem& problem);

}  // namespace shoal::lapack
