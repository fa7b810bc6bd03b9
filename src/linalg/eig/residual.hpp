// Checks finished eigenvectors against the input. Balancing usually gains accuracy, but scaling the
// vectors back can magnify their errors without bound (Watkins, 2006).
#pragma once

#include "core/exponent.hpp"
#include "linalg/blocks/loops.hpp"

namespace shoal::eig {

/// Whether A V - V W, or for left vectors A^H V - V W^H, is well within the promised 30 n eps |A|,
/// in the 1-norm and in the Frobenius norm. `peak` is about the size of A's largest entry.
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
  // The largest column sum and the sum of squares.
  Pair<R> of_a{0, 0};
  Pair<R> of_residual{0, 0};
  for_lanes(team, 0, n, [&](int j) {
    const C value = (left ? conj(w(j, 0)) : w(j, 0)) * scale;
    Pair<R> sums{0, 0};
    for_steps(team, 0, n, [&](int i) {
      C residual = -(value * v(i, j));
      pipelined<Team, 4>(
          0, n, 1, [&](int k) { return Pair<T, C>{entry(i, k), v(k, j)}; },
          [&](int, const Pair<T, C>& x) { residual = multiply_add(x.first, x.second, residual); });
      const T own = entry(i, j);
      sums = {sums.first + abs1(own), sums.second + abs1(residual)};
      of_a.second += abs_squared(own);
      of_residual.second += abs_squared(residual);
    });
    of_a.first = larger(of_a.first, sums.first);
    of_residual.first = larger(of_residual.first, sums.second);
  });
  const R bound = 10 * static_cast<R>(n) * Limits<R>::epsilon;
  // The sums go first: they, and not the maxima, are sure to show every lane a NaN.
  return team_sum(team, of_residual.second) <= bound * bound * team_sum(team, of_a.second) &&
         team_max(team, of_residual.first) <= bound * team_max(team, of_a.first);
}

}  // namespace shoal::eig
