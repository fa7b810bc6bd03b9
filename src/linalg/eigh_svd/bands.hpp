// A tridiagonal or a bidiagonal matrix.
#pragma once

#include "team/norms.hpp"

namespace shoal::eigh_svd {

template <class R>
struct Bands {
  R* diagonal;
  R* coupling;  ///< the off-diagonal: entry k joins k and k + 1; the last is zero

  /// Whether off-diagonal k is at most `part` times its two diagonal neighbours' sizes, plus
  /// `floor`.
  [[nodiscard]] SHOAL_DEVICE bool is_coupling_below(int k, R part, R floor) const {
    const R beside = std::fabs(diagonal[k]) + std::fabs(diagonal[k + 1]);
    return std::fabs(coupling[k]) <= part * beside + floor;
  }

  /// Whether the matrix is much larger at its end than at its start. A sweep towards the large end
  /// would round the small entries to the size of its shift.
  [[nodiscard]] SHOAL_DEVICE bool is_graded_upward(int n) const {
    constexpr R steep = 256;
    return n > 1 && steep * (std::fabs(diagonal[0]) + std::fabs(coupling[0])) <
                        std::fabs(diagonal[n - 1]) + std::fabs(coupling[n - 2]);
  }
};

/// x, moved away from zero by `floor`.
template <class R>
SHOAL_DEVICE R away_from_zero(R x, R floor) {
  return x + std::copysign(floor, x);
}

/// Scales the bands to about 1 by a power of two, and syncs. Every lane gets the factor that undoes
/// it.
template <concepts::Team Team, class R>
SHOAL_DEVICE R scale_to_unit(const Team& team, const Bands<R>& bands, int n) {
  R peak = 0;
  for_lanes(team, 0, n, [&](int k) {
    peak = larger(peak, larger(std::fabs(bands.diagonal[k]), std::fabs(bands.coupling[k])));
  });
  const int size = exponent_of(team_max(team, peak));
  for_lanes(team, 0, n, [&](int k) {
    bands.diagonal[k] *= power_of_two<R>(-size);
    bands.coupling[k] *= power_of_two<R>(-size);
  });
  team.sync();
  return power_of_two<R>(size);
}

/// Reverses the order of the rows and columns. The caller syncs before and after.
template <concepts::Team Team, class R>
SHOAL_DEVICE void reverse(const Team& team, const Bands<R>& bands, int n) {
  for_lanes(team, 0, n / 2, [&](int k) {
    swap_values(bands.diagonal[k], bands.diagonal[n - 1 - k]);
    swap_values(bands.coupling[k], bands.coupling[n - 2 - k]);
  });
}

}  // namespace shoal::eigh_svd
