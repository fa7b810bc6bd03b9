// The `info` and the determinant, from the diagonal of a triangular factor.
#pragma once

#include "linalg/lu/determinant.hpp"
#include "team/loops.hpp"

namespace shoal::lu {

/// Every lane gets the 1-based index of the first zero among `diagonal(0..n)`, or 0.
template <concepts::Team Team, class Diagonal>
SHOAL_DEVICE int first_zero(const Team& team, int n, const Diagonal& diagonal) {
  int nonzero = n;
  for_lanes(team, 0, n, [&](int i) {
    if (diagonal(i) == decltype(diagonal(i)){0}) nonzero = smaller(nonzero, i);
  });
  nonzero = -team_max(team, -nonzero);
  return nonzero < n ? nonzero + 1 : 0;
}

/// On one lane: stores 2^exponent times the product of the diagonal, with the sign of the 0-based
/// pivots' permutation. If there is a `log_abs`, `det` gets only the sign.
template <concepts::Team Team, int Depth, class Diagonal, class Pivot>
SHOAL_DEVICE void store_determinant(int n, const Diagonal& diagonal, const Pivot& pivot,
                                    int exponent, const Output& det, const Output& log_abs,
                                    std::int64_t item) {
  using T = decltype(diagonal(0));
  Determinant<T> product(exponent);
  pipelined<Team, Depth>(
      0, n, 1, [&](int i) { return Pair<T, int>{diagonal(i), pivot(i)}; },
      [&](int i, const Pair<T, int>& step) {
        product.multiply(step.first);
        if (step.second != i) product.negate();
      });
  const bool logarithm = log_abs.data != nullptr;
  matrix_of<T>(det, item)(0, 0) = logarithm ? product.sign() : product.value();
  if (logarithm) matrix_of<Real<T>>(log_abs, item)(0, 0) = product.log_abs();
}

}  // namespace shoal::lu
