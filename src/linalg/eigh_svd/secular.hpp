// The roots of the secular equation 1 + sum of w_i / (d_i - x) = 0 (laed4 and lasd4).
//
// A root is kept as an offset from its nearest pole, so that its distance to every pole has full
// relative accuracy. Each step keeps that pole's term exact and replaces all the others by one
// rational function with their value, slope and curvature. That converges cubically, however small
// the pole's weight is.
#pragma once

#include "team/norms.hpp"

namespace shoal::eigh_svd {

/// Which matrix is being diagonalized. For a bidiagonal one the d_i are the squares of the poles.
enum class Form : std::uint8_t { tridiagonal, bidiagonal };

template <class R>
struct alignas(2 * sizeof(R)) Pole {
  R at;
  R weight;
};

template <class R>
struct alignas(2 * sizeof(R)) Root {
  R origin;  ///< a pole
  R offset;
};

template <Form Kind, class R>
SHOAL_DEVICE R pole_gap(R pole, R origin) {
  return Kind == Form::bidiagonal ? (pole - origin) * (pole + origin) : pole - origin;
}

/// d_i - x.
template <Form Kind, class R>
SHOAL_DEVICE R distance(R pole, const Root<R>& root) {
  return pole_gap<Kind>(pole, root.origin) - root.offset;
}

/// A partial sum of the secular function and its derivatives, with distances in a caller's unit.
template <class R>
struct SecularSums {
  R value;
  R magnitude;  ///< the sum of the terms' sizes
  R slope = 0;
  R curvature = 0;  ///< half the second derivative

  SHOAL_DEVICE void add(R term, R unit_over_distance) {
    const R steep = term * unit_over_distance;
    value += term;
    magnitude += std::fabs(term);
    slope += steep;
    curvature += steep * unit_over_distance;
  }
};

/// The zero of g(y) - weight / y for y > 0, with g modelled from its sums at `from`; or infinity.
template <class R>
SHOAL_DEVICE R model_root(const SecularSums<R>& g, R weight, R from) {
  const R bend = g.slope >= Limits<R>::smallest ? g.curvature * quick_reciprocal(g.slope) : 0;
  const R lift = larger(1 + bend * from, +Limits<R>::epsilon);
  const R a = g.slope - g.value * bend;
  const R b = g.value * lift + weight * bend - g.slope * from;
  const R c = weight * lift;
  const R sum = std::fabs(b) + quick_sqrt(b * b + 4 * a * c);
  const R divisor = b > 0 ? sum : 2 * a;
  if (!(divisor >= Limits<R>::smallest)) return static_cast<R>(INFINITY);
  return (b > 0 ? 2 * c : sum) * quick_reciprocal(divisor);
}

/// The root above pole `index` of `count` in ascending order. A pole's w_i is the size of its
/// weight, and `total` is their sum. Returns false if `step_limit` steps do not find it. The lanes
/// share out the sums, and all get the root.
template <Form Kind, concepts::Team Lanes, class R>
SHOAL_DEVICE bool find_root(const Lanes& lanes, const Pole<R>* poles, int count, int index, R total,
                            int step_limit, Root<R>& root) {
  constexpr R epsilon = Limits<R>::epsilon;
  // For a step below this fraction of the distance to the next pole, the model is exact to
  // rounding.
  constexpr R short_step = Limits<R>::single ? 0x1p-8 : 0x1p-18;
  const bool last = index == count - 1;
  const auto gap_to = [&](int i) { return std::fabs(pole_gap<Kind>(poles[i].at, root.origin)); };

  // The first point is midway, with both neighbours left out until it shows which is the nearer.
  root.origin = poles[index].at;
  const R width = last ? 4 * total : gap_to(index + 1);
  R behind = index > 0 ? gap_to(index - 1) : width;
  R weight = std::fabs(poles[index].weight);
  R side = 1;
  R x = last ? total : width / 2;
  R low = 0;
  R high = x * (1 + short_step);
  unsigned left_out = last ? 1 : 2;

  int steps_left = step_limit;
  int found = 0;
  while (found == 0 && steps_left > 0) {
    const R unit = last ? behind + x : smaller(behind + x, width - x);
    root.offset = side * x;
    const auto one = static_cast<R>(lanes.rank() == 0);
    SecularSums<R> sums{one, one};
    SHOAL_UNROLL(4)
    for (int i = lanes.rank(); i < count; i += lanes.size()) {
      const Pole<R> pole = poles[i];
      R inverse = quick_reciprocal(distance<Kind>(pole.at, root));
      const auto beyond = static_cast<unsigned>(i - index);
      if (beyond < left_out) inverse = 0;
      sums.add(std::fabs(pole.weight) * inverse, unit * inverse);
    }
    sums = {team_sum(lanes, sums.value), team_sum(lanes, sums.magnitude),
            team_sum(lanes, sums.slope), team_sum(lanes, sums.curvature)};
    const R over_unit = quick_reciprocal(unit);
    if (left_out == 2) {
      R other = std::fabs(poles[index + 1].weight);
      if (sums.value + (other - weight) * over_unit < 0) {
        swap_values(weight, other);
        side = -1;
        root.origin = poles[++index].at;
        behind = index + 1 < count ? gap_to(index + 1) : width;
      }
      sums.add(side * other * over_unit, side);
      left_out = 1;
    }

    // Mirrored if need be, the function rises with the distance x from its origin.
    sums.value *= side;
    sums.curvature *= side;
    const R own = weight * quick_reciprocal(x);
    const R residual = sums.value - own;
    high = residual > 0 ? x : high;
    low = residual > 0 ? low : x;
    const R next = model_root(sums, weight * over_unit, x * over_unit) * unit;
    // Steps across most of the bracket could oscillate for ever.
    const bool inside =
        next > low && next < high && (low == 0 || 2 * std::fabs(next - x) < high - low);
    if (std::fabs(next - x) <= short_step * unit && next > 0) {
      x = next;
      found = 1;
    } else if (std::fabs(residual) <= 2 * epsilon * (sums.magnitude + own) ||
               high - low <= 2 * epsilon * high) {
      found = 1;
    } else if (inside) {
      x = next;
    } else {
      x = low > 0 ? quick_sqrt(low) * quick_sqrt(high) : high / 4;
    }
    --steps_left;
    forget(found);
  }
  root.offset = side * x;
  return found != 0;
}

}  // namespace shoal::eigh_svd
