// The QR iteration on a symmetric tridiagonal matrix, with Wilkinson's shift.
//
// The shift is explicit, as in Pal, Walker and Kahan's form. Each rotation is then made from an
// off-diagonal entry of before the sweep, which is kept above a floor, so no square underflows.
#pragma once

#include "linalg/eigh_svd/sweeps.hpp"

namespace shoal::eigh {

/// Negligible in a matrix of norm about 1, yet its square is far above underflow.
template <class R>
inline constexpr R coupling_floor = Limits<R>::single ? 0x1p-50 : 0x1p-480;

/// One QR sweep over the indices `low` to `high`. It reads `from`, and writes `to` if it `writes`.
template <class R, class Rotator>
SHOAL_DEVICE void sweep(const eigh_svd::Bands<R>& from, const eigh_svd::Bands<R>& to, bool writes,
                        int low, int high, Rotator rotator) {
  const R* const d = from.diagonal;
  const R* const e = from.coupling;
  const R half_gap = (d[high - 1] - d[high]) / 2;
  const R corner = e[high - 1] * e[high - 1];
  const R radius = quick_sqrt(half_gap * half_gap + corner);
  const R shift = d[high] - corner * quick_reciprocal(half_gap + std::copysign(radius, half_gap));

  R pivot = d[low] - shift;
  R shifted = pivot;  // the diagonal entry that the next rotation completes, less the shift
  R next_coupling = e[low];
  PlaneRotation<R> rotation{1, 0};
  SHOAL_UNROLL(1)
  for (int k = low; k < high; ++k) {
    const R coupling = eigh_svd::away_from_zero(next_coupling, +coupling_floor<R>);
    const R diagonal = d[k + 1];
    next_coupling = e[k + 1];
    rotator.prepare();
    const R square = pivot * pivot + coupling * coupling;
    const R over_length = rsqrt_of_normal(square);
    if (writes && k > low) to.coupling[k - 1] = rotation.s * (square * over_length);
    const R above = rotation.c * coupling;
    rotation = {pivot * over_length, coupling * over_length};
    pivot = rotation.c * (diagonal - shift) - rotation.s * above;
    const R next = rotation.c * pivot;
    if (writes) to.diagonal[k] = shifted + (diagonal - next);
    shifted = next;
    rotator.apply(k, rotation, rotation);
  }
  rotator.finish();
  if (writes) {
    to.coupling[high - 1] = rotation.s * pivot;
    to.diagonal[high] = shifted + shift;
  }
}

/// Diagonalizes `bands`, which are scaled to about 1: leaves the eigenvalues on the diagonal,
/// unsorted, and rotates the columns of `vectors`. `spare` is workspace. Every lane gets whether it
/// converged within `sweeps`. The caller syncs before; it syncs at the end.
template <concepts::Team Team, class R, class T>
SHOAL_DEVICE bool iterate(const Team& team, const eigh_svd::Bands<R>& bands, int n,
                          const eigh_svd::Vectors<T>& vectors, const eigh_svd::Bands<R>& spare,
                          int sweeps) {
  if (bands.is_graded_upward(n)) {
    team.sync();
    reverse(team, bands, n);
    vectors.reverse(team, n);
    team.sync();
  }
  const auto splits_after = [&](int k) {
    return bands.is_coupling_below(k, Limits<R>::epsilon / 2, coupling_floor<R>);
  };
  return eigh_svd::sweep_until_diagonal(team, n, sweeps, splits_after, [&](int low, int high) {
    eigh_svd::run_sweep<eigh_svd::SlotCounts<3>, eigh_svd::SlotCounts<1, 2, 3>>(
        team, bands, spare, vectors, {vectors.matrix, 0}, low, high,
        [&](const eigh_svd::Bands<R>& to, bool writes, const auto& rotator) {
          sweep(bands, to, writes, low, high, rotator);
        });
  });
}

}  // namespace shoal::eigh
