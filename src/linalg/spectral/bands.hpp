// What the QR iterations on a tridiagonal and on a bidiagonal matrix share. One lane makes a sweep
// and logs its rotations, and then all apply these to the vectors.
#pragma once

#include "linalg/blocks/rotation.hpp"

namespace shoal::spectral {

template <class R>
struct Bands {
  R* diagonal;
  R* coupling;  ///< entry k joins k and k + 1; the last is zero

  /// Below that `part` of its neighbours, or below `floor`.
  [[nodiscard]] SHOAL_DEVICE bool is_coupling_below(int k, R part, R floor) const {
    const R beside = std::fabs(diagonal[k]) + std::fabs(diagonal[k + 1]);
    return std::fabs(coupling[k]) <= larger(part * beside, floor);
  }

  /// Whether the matrix is much larger at its end than at its start. Sweeps that run that way
  /// would round its small entries to the size of their shifts.
  [[nodiscard]] SHOAL_DEVICE bool rises_steeply(int n) const {
    constexpr R steep = 256;
    return n > 1 && steep * (std::fabs(diagonal[0]) + std::fabs(coupling[0])) <
                        std::fabs(diagonal[n - 1]) + std::fabs(coupling[n - 2]);
  }
};

/// x, or `floor` with its sign if that is larger.
template <class R>
SHOAL_DEVICE R at_least(R x, R floor) {
  return std::copysign(std::fmax(std::fabs(x), floor), x);
}

/// Scales the bands to about 1, syncs, and returns the factor that undoes it.
template <class Team, class R>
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

/// The caller syncs before and after.
template <class Team, class R>
SHOAL_DEVICE void reverse(const Team& team, const Bands<R>& bands, int n) {
  for_lanes(team, 0, n / 2, [&](int k) {
    swap_values(bands.diagonal[k], bands.diagonal[n - 1 - k]);
    swap_values(bands.coupling[k], bands.coupling[n - 2 - k]);
  });
}

/// The first `cols` columns of a padded matrix, or nothing if it has no rows.
template <class View>
struct Vectors {
  using T = typename View::Scalar;

  View matrix;
  int rows;

  template <class Team>
  SHOAL_DEVICE void reverse(const Team& team, int cols) const {
    for_lanes(team, 0, packets_in<T>(rows), [&](int p) {
      for_steps(team, 0, cols / 2, [&](int k) {
        swap_values(packets(matrix.column(k))[p], packets(matrix.column(cols - 1 - k))[p]);
      });
    });
  }

  /// Applies log[k] to packet p of columns k and k + 1, for each k in [begin, end) in order.
  SHOAL_DEVICE void replay(int p, const PlaneRotation<Real<T>>* log, int begin, int end) const {
    using Step = Pair<PlaneRotation<Real<T>>, Packet<T>>;
    Packet<T> carried = packets(matrix.column(begin))[p];
    pipelined<LaneTeam, 2>(
        begin, end, 1, [&](int k) { return Step{log[k], packets(matrix.column(k + 1))[p]}; },
        [&](int k, Step step) {
          step.first.apply(carried, step.second);
          packets(matrix.column(k))[p] = carried;
          carried = step.second;
        });
    packets(matrix.column(end))[p] = carried;
  }
};

}  // namespace shoal::spectral
