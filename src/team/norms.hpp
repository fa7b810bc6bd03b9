// Euclidean norms that are safe from overflow and underflow, as nrm2's are. The whole team calls a
// reduction, and every lane gets its result.
#pragma once

#include "core/exponent.hpp"
#include "platform/roots.hpp"
#include "team/loops.hpp"

namespace shoal {

/// Whether a sum of squares lost nothing that matters to underflow, and did not overflow.
template <class R>
SHOAL_DEVICE bool is_safe_square(R sum) {
  return sum >= Limits<R>::underflow_floor && sum <= Limits<R>::largest;
}

/// sqrt(x) to within a few ulps, with zero for anything below the normal numbers.
template <class R>
SHOAL_DEVICE R quick_sqrt(R x) {
  return x >= Limits<R>::smallest ? x * rsqrt_of_normal(x) : 0;
}

/// The sum of |scale * entry(i)|^2 over [begin, end).
template <concepts::Team Team, class Entry, class R>
SHOAL_DEVICE R sum_of_squares(const Team& team, int begin, int end, const Entry& entry, R scale) {
  R sum = 0;
  for_lanes(team, begin, end, [&](int i) { sum += abs_squared(entry(i) * scale); });
  return team_sum(team, sum);
}

/// The largest max(|re|, |im|) of entry(i) over [begin, end).
template <concepts::Team Team, class Entry>
SHOAL_DEVICE auto peak_of(const Team& team, int begin, int end, const Entry& entry) {
  decltype(abs_max(entry(0))) peak = 0;
  for_lanes(team, begin, end, [&](int i) { peak = larger(peak, abs_max(entry(i))); });
  return team_max(team, peak);
}

/// The 2-norm of entry(i) over [begin, end), given the unscaled `sum` of their squares on every
/// lane. If that overflowed or underflowed, it sums them again with scaling.
template <concepts::Team Team, class R, class Entry>
SHOAL_DEVICE R norm_from_square(const Team& team, R sum, int begin, int end, const Entry& entry) {
  if (is_safe_square(sum)) return quick_sqrt(sum);
  const int size = exponent_of(peak_of(team, begin, end, entry));
  return quick_sqrt(sum_of_squares(team, begin, end, entry, power_of_two<R>(-size))) *
         power_of_two<R>(size);
}

}  // namespace shoal
