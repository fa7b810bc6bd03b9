// The QR iteration on an upper bidiagonal matrix (Golub and Kahan, 1965).
//
// A zero on the diagonal would stop the shift on its way down. It is raised to a floor far below
// rounding, which lets the shift through, so that there is only one kind of sweep.
#pragma once

#include "linalg/eigh_svd/sweeps.hpp"

namespace shoal::svd {

/// Negligible in a matrix of norm about 1, yet its cube does not underflow.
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

/// `rotation_onto_first` without its branch, for an x that may be changed by far less than the
/// floor.
template <class R>
SHOAL_DEVICE PlaneRotation<R> quick_rotation(R x, R y, R& length) {
  x = eigh_svd::away_from_zero(x, static_cast<R>(Limits<R>::single ? 0x1p-62 : 0x1p-500));
  const R square = x * x + y * y;
  const R over_length = rsqrt_of_normal(square);
  length = square * over_length;
  return {x * over_length, y * over_length};
}

/// One QR sweep over the indices `low` to `high`. It reads `from`, and writes `to` if it `writes`.
template <class R, class Rotator>
SHOAL_DEVICE void sweep(const eigh_svd::Bands<R>& from, const eigh_svd::Bands<R>& to, bool writes,
                        int low, int high, Rotator rotator) {
  constexpr R floor = entry_floor<R>;
  const R* const d = from.diagonal;
  const R* const e = from.coupling;
  R diagonal = eigh_svd::away_from_zero(d[low], floor);
  R coupling = e[low];
  const R shifted =
      (diagonal - d[high]) * (diagonal + d[high]) - shift_offset(d[high - 1], e[high - 1], d[high]);
  R ahead = shifted * quick_reciprocal(diagonal);
  R bulge = coupling;
  SHOAL_UNROLL(1)
  for (int k = low; k < high; ++k) {
    const R loaded = d[k + 1];
    const R next_coupling = e[k + 1];
    rotator.prepare();
    R length = 0;
    const PlaneRotation<R> right = quick_rotation(ahead, bulge, length);
    if (writes && k > low) to.coupling[k - 1] = length;
    right.apply(diagonal, coupling);
    R next_diagonal = eigh_svd::away_from_zero(loaded, floor);
    const PlaneRotation<R> left = quick_rotation(diagonal, right.s * next_diagonal, length);
    if (writes) to.diagonal[k] = length;
    next_diagonal *= right.c;
    left.apply(coupling, next_diagonal);
    ahead = coupling;
    bulge = left.s * next_coupling;
    diagonal = next_diagonal;
    coupling = left.c * next_coupling;
    rotator.apply(k, left, right);
  }
  rotator.finish();
  if (writes) {
    to.coupling[high - 1] = ahead;
    to.diagonal[high] = std::fabs(diagonal) > 4 * floor ? diagonal : 0;
  }
}

/// Diagonalizes `bands`, which are scaled to about 1: leaves the singular values on the diagonal,
/// unsorted and of either sign, and rotates the columns of `left` and `right`. Every lane gets
/// whether it converged within `sweeps`. The caller syncs before; it syncs at the end.
template <concepts::Team Team, class R, class T>
SHOAL_DEVICE bool iterate(const Team& team, const eigh_svd::Bands<R>& bands, int n,
                          eigh_svd::Vectors<T> left, eigh_svd::Vectors<T> right,
                          const eigh_svd::Bands<R>& spare, int sweeps) {
  if (bands.is_graded_upward(n)) {
    // Reversed and transposed, it is upper bidiagonal again.
    team.sync();
    reverse(team, bands, n);
    left.reverse(team, n);
    right.reverse(team, n);
    swap_values(left, right);
    team.sync();
  }

  // Even where it has converged, a sweep leaves off-diagonals of an ulp or two of their neighbours.
  const auto splits_after = [&](int k) {
    return bands.is_coupling_below(k, 2 * Limits<R>::epsilon, entry_floor<R>);
  };
  return eigh_svd::sweep_until_diagonal(team, n, sweeps, splits_after, [&](int low, int high) {
    eigh_svd::run_sweep<eigh_svd::SlotCounts<4, 6>, eigh_svd::SlotCounts<2, 3>>(
        team, bands, spare, left, right, low, high,
        [&](const eigh_svd::Bands<R>& to, bool writes, const auto& rotator) {
          sweep(bands, to, writes, low, high, rotator);
        });
  });
}

}  // namespace shoal::svd
