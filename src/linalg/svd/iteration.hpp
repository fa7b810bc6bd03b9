// The QR iteration on an upper bidiagonal matrix (Golub and Kahan, 1965).
//
// A zero on the diagonal would stop the shift on its way down. It is raised to a floor far below
// rounding, which lets the shift through, so that there is only one kind of sweep.
#pragma once

#include "linalg/spectral/bands.hpp"

namespace shoal::svd {

/// Beside a matrix near 1 it is nothing, and its cube does not underflow.
template <class R>
inline constexpr R entry_floor = Limits<R>::single ? 0x1p-40 : 0x1p-330;

/// Wilkinson's shift from the block (first, corner; 0, second), less the square of `second`. Within
/// a cluster the shift itself would be mostly rounding error.
template <class R>
SHOAL_DEVICE R shift_offset(R first, R corner, R second) {
  const R half_gap = ((first - second) * (first + second) + corner * corner) / 2;
  const R off = corner * second;
  R radius = 0;
  rotation_onto_first(half_gap, off, radius);
  return radius >= Limits<R>::smallest
             ? -off * (off * quick_reciprocal(half_gap + std::copysign(radius, half_gap)))
             : 0;
}

/// A sweep leaves couplings of an ulp or two of their neighbours even where it has converged.
template <class R>
SHOAL_DEVICE bool splits_after(const spectral::Bands<R>& bands, int k) {
  return bands.is_coupling_below(k, 2 * Limits<R>::epsilon, entry_floor<R>);
}

/// The rotations of a sweep. Both are null if no vectors are wanted.
template <class R>
struct SweepLog {
  PlaneRotation<R>* left;
  PlaneRotation<R>* right;
};

/// One step on the indices from `low` to `high`.
template <class R>
SHOAL_DEVICE void sweep(const spectral::Bands<R>& bands, int low, int high,
                        const SweepLog<R>& log) {
  constexpr R floor = entry_floor<R>;
  R* const d = bands.diagonal;
  R* const e = bands.coupling;
  R diagonal = spectral::at_least(d[low], floor);
  R coupling = e[low];
  R ahead =
      (diagonal - d[high]) * (diagonal + d[high]) - shift_offset(d[high - 1], e[high - 1], d[high]);
  R bulge = diagonal * coupling;
  SHOAL_UNROLL(1)
  for (int k = low; k < high; ++k) {
    R next_diagonal = spectral::at_least(d[k + 1], floor);
    const R next_coupling = e[k + 1];
    R length = 0;
    const PlaneRotation<R> right = rotation_onto_first(ahead, bulge, length);
    if (k > low) e[k - 1] = length;
    right.apply(diagonal, coupling);
    const PlaneRotation<R> left = rotation_onto_first(diagonal, right.s * next_diagonal, length);
    d[k] = length;
    next_diagonal *= right.c;
    left.apply(coupling, next_diagonal);
    ahead = coupling;
    bulge = left.s * next_coupling;
    diagonal = next_diagonal;
    coupling = left.c * next_coupling;
    if (log.left != nullptr) {
      log.left[k] = left;
      log.right[k] = right;
    }
  }
  e[high - 1] = ahead;
  d[high] = std::fabs(diagonal) > 2 * floor ? diagonal : 0;
}

/// Diagonalizes bands that are scaled to about 1, and leaves values of either sign. Returns whether
/// that took at most `sweeps`. Syncs at the end.
template <class Team, class R, class View>
SHOAL_DEVICE bool iterate(const Team& team, const spectral::Bands<R>& bands, int n,
                          spectral::Vectors<View> left, spectral::Vectors<View> right,
                          PlaneRotation<R>* rotations, int sweeps) {
  using T = typename View::Scalar;
  if (bands.rises_steeply(n)) {
    // Backwards and transposed, it is upper bidiagonal again.
    team.sync();
    reverse(team, bands, n);
    left.reverse(team, n);
    right.reverse(team, n);
    swap_values(left, right);
    team.sync();
  }
  const SweepLog<R> log{left.rows > 0 ? rotations : nullptr, rotations + n};
  const auto deflate = [&](int high) {
    SHOAL_UNROLL(1)
    while (high > 0 && splits_after(bands, high - 1)) --high;
    return high;
  };
  int high = deflate(n - 1);
  SHOAL_UNROLL(1)
  for (; high > 0 && sweeps > 0; --sweeps) {
    int low = 0;
    for_lanes(team, 0, high - 1, [&](int k) {
      if (splits_after(bands, k)) low = k + 1;
    });
    low = team_max(team, low);
    team.sync();
    if (team.rank() == 0) {
      if (low > 0) bands.coupling[low - 1] = 0;
      sweep(bands, low, high, log);
    }
    team.sync();
    const int left_packets = packets_in<T>(left.rows);
    for_lanes(team, 0, left_packets + packets_in<T>(right.rows), [&](int p) {
      const bool on_left = p < left_packets;
      const spectral::Vectors<View> side = on_left ? left : right;
      side.replay(on_left ? p : p - left_packets, on_left ? log.left : log.right, low, high);
    });
    high = deflate(high);
    forget(high);
  }
  team.sync();
  return high == 0;
}

}  // namespace shoal::svd
