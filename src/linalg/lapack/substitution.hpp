// Solves with triangular factors through LAPACK: the last step of every solve, and the whole of
// cho_solve, lu_solve and solve_triangular.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/views.hpp"
#include "linalg/lapack/operands.hpp"
#include "linalg/lapack/plan.hpp"
#include "team/equilibration.hpp"

namespace shoal::lapack {

/// The place of the first zero on the diagonal, from 1, or else `info_ok`. OpenBLAS multiplies by
/// reciprocals, so an entry whose reciprocal is not a normal number gives `info_declined`.
template <class T>
std::int32_t diagonal_info(const T* a, Int rows, Int cols) {
  constexpr Real<T> smallest = Limits<Real<T>>::smallest;
  std::int32_t info = info_ok;
  for (Int k = std::min(rows, cols) - 1; k >= 0; --k) {
    const T entry = columns(a, rows)(k, k);
    if (entry == T{0}) {
      info = k + 1;
    } else if (!is_finite(entry) || abs_max(entry) < smallest || abs1(entry) > 1 / smallest) {
      return info_declined;
    }
  }
  return info;
}

/// Turns pivots into a permutation: fills order[0, rows) with the original index of each row, after
/// row k was swapped with row pivot(k) for each k < `pivots`. A pivot out of range is skipped.
template <class Pivot>
void order_rows(Int* order, Int rows, Int pivots, const Pivot& pivot) {
  std::iota(order, order + rows, 0);
  for (Int k = 0; k < pivots; ++k) {
    if (const Int row = pivot(k); row >= 0 && row < rows) std::swap(order[k], order[row]);
  }
}

/// Whether an entry is above 2^exponent, or is not zero and below 2^-exponent.
template <class T>
bool may_leave_range(const T* entries, std::int64_t count, int exponent) {
  Range<T> range;
  std::for_each_n(entries, count, [&](T entry) { range.add(entry); });
  return range.exceeds(exponent);
}

struct Triangle {
  bool upper;
  bool unit_diagonal = false;
  const char* operation = "N";  ///< or "T" for its transpose, or "C" for its adjoint
};

/// Forward and back substitution (trtrs) on the column-major right-hand sides of a system of order
/// n.
template <class T>
class Substitution {
 public:
  Substitution(const external::LapackRoutines<T>& routines, const Problem& problem, Int sides)
      : substitute_(routines.substitute), n_(static_cast<Int>(problem.rows)), sides_(sides) {
    if (sides > 0 && substitute_ == nullptr) fail_without(problem, "trtrs");
  }

  [[nodiscard]] Int sides() const { return sides_; }
  T* lay_out(Scratch& scratch) const { return scratch.take<T>(std::int64_t{n_} * sides_); }

  /// Overwrites the right-hand sides `x` with the solution, by each triangle of the column-major
  /// `a` in turn, or with NaN if `singular`. `shifts`, if given, is the equilibration of `a`, with
  /// its rows in the order of x's.
  void solve(const T* a, bool singular, std::initializer_list<Triangle> triangles, T* x,
             const Shifts* shifts = nullptr) const {
    const std::int64_t entries = std::int64_t{n_} * sides_;
    if (singular) {  // LAPACK would leave x as it is
      std::fill_n(x, entries, not_a_number<T>());
      return;
    }
    const Scaling scaling{shifts, n_};
    const StridedView<T> side{x, 1, n_};
    const bool scales =
        shifts != nullptr || may_leave_range(x, entries, summable_exponent<Real<T>>);
    std::vector<int> side_shifts(scales ? sides_ : 0);
    for (Int j = 0; scales && j < sides_; ++j) {
      side_shifts[j] = scaling.of_side([&](int i) { return side(i, j); });
      for (Int i = 0; i < n_; ++i) side(i, j) = scaling.scaled(side(i, j), i, side_shifts[j]);
    }
    for (const Triangle& triangle : triangles) {
      Int info = 0;
      substitute_(triangle.upper ? "U" : "L", triangle.operation,
                  triangle.unit_diagonal ? "U" : "N", &n_, &sides_, a, &n_, x, &n_, &info, 1, 1, 1);
    }
    for (Int j = 0; scales && j < sides_; ++j) {
      for (Int i = 0; i < n_; ++i) side(i, j) = scaling.restored(side(i, j), i, side_shifts[j]);
    }
  }

 private:
  typename external::LapackRoutines<T>::Substitute* substitute_;
  Int n_;
  Int sides_;
};

/// The LAPACK route of cho_solve, lu_solve and solve_triangular.
Plan plan_substitution(const Problem& problem);

}  // namespace shoal::lapack
