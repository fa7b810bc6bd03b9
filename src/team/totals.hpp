// Several sums over a warp for little more than the price of one.
#pragma once

#include "team/loops.hpp"

namespace shoal {

/// `warp.exchange` for a real or a complex scalar.
template <concepts::Team Warp, class T>
SHOAL_DEVICE T exchanged(const Warp& warp, T value, int distance) {
  if constexpr (is_complex_v<T>) {
    return {warp.exchange(value.re, distance), warp.exchange(value.im, distance)};
  } else {
    return warp.exchange(value, distance);
  }
}

/// The sum over the lanes whose ranks are equal modulo `Count`, a power of two.
template <int Count, concepts::Team Warp, class T>
SHOAL_DEVICE T sum_modulo(const Warp& warp, T value) {
  SHOAL_UNROLL(6)
  for (int distance = Count; distance < 64; distance *= 2) {
    if (distance < warp.size()) value = value + exchanged(warp, value, distance);
  }
  return value;
}

/// Gives a lane the warp's total of `sums[rank % Count]`, and spoils them. In each round a lane
/// hands half of its sums to its partner.
template <int Count, int Width = Count, concepts::Team Warp, class T>
SHOAL_DEVICE T totals(const Warp& warp, T (&sums)[Count]) {
  if constexpr (Width > 1) {
    const bool upper = (warp.rank() & Width / 2) != 0;
    unrolled<Width / 2>([&](int u) {
      const T low = sums[u];
      const T high = sums[u + Width / 2];
      sums[u] = (upper ? high : low) + exchanged(warp, upper ? low : high, Width / 2);
    });
    return totals<Count, Width / 2>(warp, sums);
  } else {
    return sum_modulo<Count>(warp, sums[0]);
  }
}

}  // namespace shoal
