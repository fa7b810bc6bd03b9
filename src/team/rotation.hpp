// Real plane rotations (lartg).
#pragma once

#include "team/norms.hpp"
#include "team/packets.hpp"

namespace shoal {

/// Takes (x, y) to (c x + s y, c y - s x).
template <class R>
struct PlaneRotation {
  R c;
  R s;

  template <class T>
  SHOAL_DEVICE void apply(T& x, T& y) const {
    const T turned = multiply_add(c, x, s * y);
    y = multiply_add(-s, x, c * y);
    x = turned;
  }

  template <class T>
  SHOAL_DEVICE void apply(Packet<T>& x, Packet<T>& y) const {
    unrolled<packet_size<T>>([&](int u) { apply(x.at[u], y.at[u]); });
  }
};

/// Returns the rotation that takes (x, y) to (length, 0), and sets `length`, which is not negative.
/// The squares of x and y may underflow, but must not overflow.
template <class R>
SHOAL_DEVICE PlaneRotation<R> rotation_onto_first(R x, R y, R& length) {
  R square = x * x + y * y;
  R unscale = 1;
  if (square < Limits<R>::underflow_floor) {
    const R peak = larger(std::fabs(x), std::fabs(y));
    const R scale = unit_scale(peak);
    unscale = peak == 0 ? 0 : power_of_two<R>(exponent_of(peak));
    x = peak == 0 ? 1 : x * scale;
    y *= scale;
    square = x * x + y * y;
  }
  const R over_length = rsqrt_of_normal(square);
  length = square * over_length * unscale;
  return {x * over_length, y * over_length};
}

}  // namespace shoal
