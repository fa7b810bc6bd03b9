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

/// Returns 2^exponent times the product of the diagonal, with the sign of the 0-based pivots'
/// permutation. `lanes` are one lane, or lockstep lanes of one warp.
template <int Depth, concepts::Team Lanes, class Diagonal, class Pivot>
SHOAL_DEVICE auto determinant_of(const Lanes& lanes, int n, const Diagonal& diagonal,
                                 const Pivot& pivot, int exponent) {
  using T = decltype(diagonal(0));
  Determinant<T> product(lanes.rank() == 0 ? exponent : 0);
  pipelined<Lanes, Depth>(
      lanes.rank(), n, lanes.size(), [&](int i) { return Pair<T, int>{diagonal(i), pivot(i)}; },
      [&](int i, const Pair<T, int>& step) {
        product.multiply(step.first);
        if (step.second != i) product.negate();
      });
  if constexpr (Lanes::kind == TeamKind::lane) {
    return product;
  } else {
    return lanes.reduce_in_warp(product, 1, [](auto x, auto y) { return x.times(y); });
  }
}

/// If there is a `log_abs`, `det` gets only the sign.
template <class T>
SHOAL_DEVICE void store_determinant(const Determinant<T>& product, const Output& det,
                                    const Output& log_abs, std::int64_t item) {
  const bool logarithm = log_abs.data != nullptr;
  matrix_of<T>(det, item)(0, 0) = logarithm ? product.sign() : product.value();
  if (logarithm) matrix_of<Real<T>>(log_abs, item)(0, 0) = product.log_abs();
}

}  // namespace shoal::lu
