// Checks finished eigenvectors against the input. Balancing usually gains accuracy, but scaling the
// vectors back can magnify their errors without bound (Watkins, 2006).
#pragma once

#include "core/exponent.hpp"
#include "linalg/blocks/loops.hpp"

namespace shoal::eig {

/// The 1-norm and the Frobenius norm of a matrix, of which each lane has seen some columns.
template <class R>
struct Norms {
  R largest_sum = 0;
  R square = 0;

  template <class T>
  SHOAL_DEVICE void add_to_column(T entry) {
    largest_sum += abs1(entry);
    square += abs_squared(entry);
  }

  SHOAL_DEVICE void add_columns(const Norms& others) {
    largest_sum = larger(largest_sum, others.largest_sum);
    square += others.square;
  }
};

/// Whether a residual is well within the promised 30 n eps |A|, in both norms.
template <class Team, class R>
SHOAL_DEVICE bool is_small_beside(const Team& team, const Norms<R>& residual, const Norms<R>& a,
                                  int n) {
  const R bound = 10 * static_cast<R>(n) * Limits<R>::epsilon;
  // The sums go first: they, and not the maxima, are sure to show every lane a NaN.
  return team_sum(team, residual.square) <= bound * bound * team_sum(team, a.square) &&
         team_max(team, residual.largest_sum) <= bound * team_max(team, a.largest_sum);
}

/// The same of A V - V W, or for left vectors of A^H V - V W^H. `peak` is about the size of A's
/// largest entry.
template <class Team, class T, class R>
SHOAL_DEVICE bool has_small_residual(const Team& team, const InputView<T>& a, int n, R peak,
                                     const StridedView<Complex<R>>& w,
                                     const StridedView<Complex<R>>& v, bool left) {
  using C = Complex<R>;
  const R scale = unit_scale(peak);
  const auto entry = [&](int i, int k) {
    const T value = a(left ? k : i, left ? i : k) * scale;
    return left ? conj(value) : value;
  };
  Norms<R> of_a;
  Norms<R> of_residual;
  for_lanes(team, 0, n, [&](int j) {
    const C value = (left ? conj(w(j, 0)) : w(j, 0)) * scale;
    Norms<R> column_of_a;
    Norms<R> column_of_residual;
    for_steps(team, 0, n, [&](int i) {
      C residual = -(value * v(i, j));
      pipelined<Team, 4>(
          0, n, 1, [&](int k) { return Pair<T, C>{entry(i, k), v(k, j)}; },
          [&](int, const Pair<T, C>& x) { residual = multiply_add(x.first, x.second, residual); });
      column_of_a.add_to_column(entry(i, j));
      column_of_residual.add_to_column(residual);
    });
    of_a.add_columns(column_of_a);
    of_residual.add_columns(column_of_residual);
  });
  return is_small_beside(team, of_residual, of_a, n);
}

}  // namespace shoal::eig
