// Finds where a Hessenberg matrix has split, by the criterion of Ahues and Tisseur (1997).
#pragma once

#include "team/norms.hpp"

namespace shoal::eig {

/// Whether h(k, k - 1) may be set to zero, in a block that ends at row `hi`. Anything up to `floor`
/// may.
template <class View, class R>
SHOAL_DEVICE bool is_negligible(const View& h, int k, int hi, R floor) {
  constexpr R epsilon = Limits<R>::epsilon;
  const R below = std::fabs(real(h(k, k - 1)));
  const auto upper = h(k - 1, k - 1);
  const auto lower = h(k, k);
  R neighbours = abs1(upper) + abs1(lower);
  if (neighbours == 0) [[unlikely]] {
    if (k > 1) neighbours += abs1(h(k - 1, k - 2));
    if (k < hi) neighbours += abs1(h(k + 1, k));
  }
  if (below > larger(epsilon * neighbours, floor)) return false;
  // Small enough for the norm. Is it small enough for the eigenvalue next to it?
  const R above = abs1(h(k - 1, k));
  const R gap = abs1(upper - lower);
  const R scale = unit_scale(larger(neighbours, above));
  return below <= floor || below * (above * scale) <= epsilon * gap * (abs1(lower) * scale);
}

/// The size up to which any subdiagonal entry is negligible, after `stalled` sweeps over rows lo to
/// hi without deflation. All lanes call it, and get the result.
template <concepts::Team Team, class View>
SHOAL_DEVICE auto deflation_floor(const Team& team, const View& h, int lo, int hi, int stalled) {
  using R = Real<typename View::Scalar>;
  constexpr R floor = Limits<R>::underflow_floor;
  // On a steeply graded block the bulge can underflow on its way down, so that the shifts never
  // arrive. Then any split will do that keeps the backward error small.
  constexpr int patience = 30;
  if (stalled <= patience) return floor;
  const R peak = peak_of(team, lo + 1, hi + 1, [&](int k) {
    return larger(larger(abs_max(h(k, k - 1)), abs_max(h(k - 1, k))),
                  larger(abs_max(h(k - 1, k - 1)), abs_max(h(k, k))));
  });
  return larger(floor, Limits<R>::epsilon * peak);
}

}  // namespace shoal::eig
