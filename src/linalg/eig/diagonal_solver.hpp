// The solves of a back-substitution for one eigenvector, which cannot overflow.
#pragma once

#include "team/norms.hpp"

namespace shoal::eig {

/// Solves with the 1x1 and 2x2 diagonal blocks of T - value I, for an eigenvalue of the Schur form
/// T (laln2). Tiny pivots are perturbed.
template <class R>
class DiagonalSolver {
 public:
  using C = Complex<R>;

  SHOAL_DEVICE explicit DiagonalSolver(C value)
      : value_(value),
        smallest_pivot_(larger(Limits<R>::epsilon * abs1(value), +Limits<R>::underflow_floor)) {}

  /// Solves in place with the block that starts at row i, and scales x to stay below about
  /// 2^max_growth. Returns the scale factor, which the caller applies to the rest of the vector.
  template <int Rows, class View>
  SHOAL_DEVICE R solve(const View& t, int i, C (&x)[2]) const {
    R shrink = 1;
    if constexpr (Rows == 1) {
      x[0] = divide(x[0], C{t(i, i)} - value_, shrink);
    } else {
      solve_block(t, i, x, shrink);
    }
    return shrink;
  }

  /// Sets x to the eigenvector of the 2x2 block at row i, with the phase that makes X triangular.
  template <class View>
  SHOAL_DEVICE void start_pair(const View& t, int i, C (&x)[2]) const {
    const R b = t(i, i + 1);
    const R c = t(i + 1, i);
    const bool b_is_larger = std::fabs(b) >= std::fabs(c);
    const R ratio = value_.im / (b_is_larger ? b : -c);
    x[0] = C{b_is_larger ? 1 : ratio};
    x[1] = C{0, b_is_larger ? ratio : 1};
  }

 private:
  static constexpr int max_growth = 10;

  [[nodiscard]] SHOAL_DEVICE C perturbed(C pivot) const {
    return abs1(pivot) < smallest_pivot_ ? C{smallest_pivot_} : pivot;
  }

  /// sum / pivot. Where that would be large, it is scaled to about 1 and `shrink` takes the factor.
  SHOAL_DEVICE C divide(C sum, C pivot, R& shrink) const {
    pivot = perturbed(pivot);
    const int pivot_size = exponent_of(abs_max(pivot));
    const int sum_size = exponent_of(abs_max(sum));
    const bool too_large = sum_size - pivot_size > max_growth;
    shrink = too_large ? power_of_two<R>(pivot_size - sum_size) : 1;
    pivot = pivot * power_of_two<R>(-pivot_size);
    sum = sum * power_of_two<R>(too_large ? -sum_size : -pivot_size);
    return sum * (conj(pivot) * reciprocal_of_normal(abs_squared(pivot)));
  }

  /// Elimination with row pivoting on a 2x2 block less the eigenvalue.
  template <class View>
  SHOAL_DEVICE void solve_block(const View& t, int i, C (&x)[2], R& shrink) const {
    const C diagonal = C{t(i, i)} - value_;
    const C b{t(i, i + 1)};
    const C c{t(i + 1, i)};
    const bool swapped = abs1(c) > abs1(diagonal);
    if (swapped) swap_values(x[0], x[1]);
    const C pivot = perturbed(swapped ? c : diagonal);
    const C beside = swapped ? diagonal : b;
    const C multiplier = divide(swapped ? diagonal : c, pivot, shrink);
    R first_shrink = 1;
    x[1] = divide(x[1] - multiplier * x[0], (swapped ? b : diagonal) - multiplier * beside,
                  first_shrink);
    x[0] = divide(x[0] * first_shrink - beside * x[1], pivot, shrink);
    x[1] = x[1] * shrink;
    shrink *= first_shrink;
  }

  C value_;
  R smallest_pivot_;
};

}  // namespace shoal::eig
