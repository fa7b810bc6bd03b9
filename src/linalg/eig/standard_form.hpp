// The last step to a real Schur form. Leaving it until the iteration is over takes it off the
// serial path.
#pragma once

#include "linalg/eig/iteration.hpp"
#include "linalg/eig/two_by_two.hpp"

namespace shoal::eig {

/// Brings all 2x2 blocks of a real H, which is quasi-triangular from row `first` on, to standard
/// form at once, and rotates the rest of H and Z as `settings` ask. `rotations` is workspace for n.
/// The caller syncs before; it syncs at the end.
template <concepts::Team Team, class HView, class ZView, class R>
SHOAL_DEVICE void standardize_blocks(const Team& team, const HView& h, const ZView& z,
                                     const IterationSettings& settings, PlaneRotation<R>* rotations,
                                     int first = 0) {
  const int n = settings.n;
  for_lanes(team, 0, n - 1, [&](int k) {
    PlaneRotation<R> rotation{1, 0};
    if (R c = h(k + 1, k); c != 0 && k >= first) {
      R a = h(k, k);
      R b = h(k, k + 1);
      R d = h(k + 1, k + 1);
      rotation = standardize(a, b, c, d);
      h(k, k) = a;
      h(k, k + 1) = b;
      h(k + 1, k) = c;
      h(k + 1, k + 1) = d;
    }
    rotations[k] = rotation;
  });
  team.sync();
  if (!settings.whole) return;

  const auto rotate = [&](int begin, int end, const auto& line) {
    for_steps(team, begin, end, [&](int k) {
      const PlaneRotation<R> rotation = rotations[k];
      if (rotation.s == 0) return;
      R x = line(k);
      R y = line(k + 1);
      rotation.apply(x, y);
      line(k) = x;
      line(k + 1) = y;
    });
  };
  for_lanes(team, 2, n, [&](int j) { rotate(0, j - 1, [&](int k) -> R& { return h(k, j); }); });
  team.sync();
  for_lanes(team, 0, n, [&](int i) {
    rotate(i + 1, n - 1, [&](int k) -> R& { return h(i, k); });
    if (settings.accumulate) rotate(0, n - 1, [&](int k) -> R& { return z(i, k); });
  });
  team.sync();
}

}  // namespace shoal::eig
