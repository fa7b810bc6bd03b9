// The QR iteration on a symmetric tridiagonal matrix, with Wilkinson's shift.
//
// The shift is explicit, as in Pal, Walker and Kahan's form. Each rotation is then made from an old
// coupling, which is kept above a floor: no square underflows, and a small coupling in the middle
// passes the shift on, so that a sweep need not look for one.
#pragma once

#include "linalg/spectral/bands.hpp"

namespace shoal::eigh {

/// Beside a matrix near 1 it is nothing, and its square is far above underflow.
template <class R>
inline constexpr R coupling_floor = Limits<R>::single ? 0x1p-50 : 0x1p-480;

template <class R>
SHOAL_DEVICE bool splits_after(const spectral::Bands<R>& bands, int k) {
  return bands.is_coupling_below(k, Limits<R>::epsilon / 2, coupling_floor<R>);
}

/// One step on the indices from `low` to `high`. `log` may be null.
template <class R>
SHOAL_DEVICE void sweep(const spectral::Bands<R>& bands, int low, int high, PlaneRotation<R>* log) {
  R* const d = bands.diagonal;
  R* const e = bands.coupling;
  const R half_gap = (d[high - 1] - d[high]) / 2;
  const R corner = e[high - 1] * e[high - 1];
  const R radius = quick_sqrt(half_gap * half_gap + corner);
  const R shift = d[high] - corner * quick_reciprocal(half_gap + std::copysign(radius, half_gap));

  R pivot = d[low] - shift;
  R shifted = pivot;  // the diagonal entry that the next rotation completes, less the shift
  PlaneRotation<R> rotation{1, 0};
  pipelined<LaneTeam, 2>(
      low, high, 1,
      [&](int k) { return Pair<R>{spectral::at_least(e[k], +coupling_floor<R>), d[k + 1]}; },
      [&](int k, const Pair<R>& loaded) {
        const R coupling = loaded.first;
        const R square = pivot * pivot + coupling * coupling;
        const R over_length = rsqrt_of_normal(square);
        if (k > low) e[k - 1] = rotation.s * (square * over_length);
        const R above = rotation.c * coupling;
        rotation = {pivot * over_length, coupling * over_length};
        pivot = rotation.c * (loaded.second - shift) - rotation.s * above;
        const R next = rotation.c * pivot;
        d[k] = shifted + (loaded.second - next);
        shifted = next;
        if (log != nullptr) log[k] = rotation;
      });
  e[high - 1] = rotation.s * pivot;
  d[high] = shifted + shift;
}

/// Diagonalizes bands that are scaled to about 1. Returns whether that took at most `sweeps`. Syncs
/// at the end.
template <class Team, class R, class View>
SHOAL_DEVICE bool iterate(const Team& team, const spectral::Bands<R>& bands, int n,
                          const spectral::Vectors<View>& vectors, PlaneRotation<R>* log,
                          int sweeps) {
  if (bands.rises_steeply(n)) {
    team.sync();
    reverse(team, bands, n);
    vectors.reverse(team, n);
    team.sync();
  }
  const auto deflate = [&](int high) {
    SHOAL_UNROLL(1)
    while (high > 0 && splits_after(bands, high - 1)) --high;
    return high;
  };
  int high = deflate(n - 1);
  int low = n;
  SHOAL_UNROLL(1)
  for (; high > 0 && sweeps > 0; --sweeps) {
    if (low >= high) {
      low = high - 1;
      SHOAL_UNROLL(1)
      while (low > 0 && !splits_after(bands, low - 1)) --low;
    }
    team.sync();
    if (team.rank() == 0) {
      if (low > 0) bands.coupling[low - 1] = 0;
      sweep(bands, low, high, vectors.rows > 0 ? log : nullptr);
    }
    team.sync();
    for_lanes(team, 0, packets_in<typename View::Scalar>(vectors.rows),
              [&](int p) { vectors.replay(p, log, low, high); });
    high = deflate(high);
    forget(high);
  }
  team.sync();
  return high == 0;
}

}  // namespace shoal::eigh
