// Equilibration by powers of two (compare geequb), which keeps Gaussian elimination from overflow
// and underflow. Rows, then columns, and right-hand sides are scaled, but only those so large or
// small that a multiplier or a sum might leave the range. All others keep LAPACK's pivots and bits.
#pragma once

#include <climits>
#include <cstdint>

#include "team/scaling.hpp"

namespace shoal {

/// No scaling is needed if the largest entry of each row and column is within a factor of 2 to this
/// power of 1.
template <class R>
inline constexpr int unscaled_exponent = Limits<R>::max_exponent / 4;

/// The largest and the smallest magnitude in one row or column.
template <class T>
struct Extent {
  using R = Real<T>;

  R peak = 0;
  R least = Limits<R>::largest;  ///< but for zeros

  SHOAL_DEVICE void add(T entry) {
    const R size = abs_max(entry);
    peak = larger(size, peak);
    if (size > 0) least = smaller(size, least);
  }

  /// The exponent to scale the line by. It scales down no further than keeps the smallest entry's
  /// digits, unless a sum would overflow.
  [[nodiscard]] SHOAL_DEVICE int shift() const {
    if (peak == 0) return 0;
    const int size = exponent_of(peak);
    if (size < 0) return larger(-unscaled_exponent<R> - size, 0);
    const int harmless =
        smaller(size - unscaled_exponent<R>, exponent_of(least) + summable_exponent<R>);
    return -larger(larger(harmless, size - summable_exponent<R>), 0);
  }
};

/// The exponents that row i and column i of a matrix were scaled by.
template <class Exponent>
struct ShiftsOf {
  Exponent row;
  Exponent col;
};

/// They fit in one int32.
using Shifts = ShiftsOf<std::int16_t>;

/// The fewest bytes that hold any `Extent::shift`.
template <class R>
using LeastExponent = std::conditional_t<Limits<R>::single, std::int8_t, std::int16_t>;

/// On one lane: scales the line of `length` entries `entry(k)`, and returns its exponent.
template <class Entry>
SHOAL_DEVICE std::int16_t scale_line(int length, const Entry& entry) {
  using T = std::remove_reference_t<decltype(entry(0))>;
  const auto load = [&](int k) { return entry(k); };
  Extent<T> extent;
  pipelined<LaneTeam, 4>(0, length, 1, load, [&](int, T x) { extent.add(x); });
  const int shift = extent.shift();
  pipelined<LaneTeam, 4>(0, shift == 0 ? 0 : length, 1, load,
                         [&](int k, T x) { entry(k) = x * power_of_two<Real<T>>(shift); });
  return static_cast<std::int16_t>(shift);
}

/// Scales the rows and then the columns of the n x n matrix `a` in place, and leaves their
/// exponents in shifts[0, n). Syncs before and after.
template <concepts::Team Team, class View, class Exponent>
SHOAL_DEVICE void equilibrate(const Team& team, const View& a, int n, ShiftsOf<Exponent>* shifts) {
  team.sync();
  for_lanes(team, 0, n, [&](int i) {
    shifts[i].row = static_cast<Exponent>(scale_line(n, [&](int j) -> auto& { return a(i, j); }));
  });
  team.sync();
  for_lanes(team, 0, n, [&](int j) {
    shifts[j].col = static_cast<Exponent>(scale_line(n, [&](int i) -> auto& { return a(i, j); }));
  });
  team.sync();
}

/// Turns the packed LU factors of an equilibrated matrix into those of the original, with the same
/// pivots: `pivot(k)` is the row, from 0, swapped with row k. It leaves the rows' shifts in pivot
/// order. The caller syncs before and after.
template <concepts::Team Team, class View, class Exponent, class Pivot>
SHOAL_DEVICE void unscale_factors(const Team& team, const View& lu, int n,
                                  ShiftsOf<Exponent>* shifts, const Pivot& pivot) {
  for_steps(LaneTeam{}, 0, team.rank() == 0 ? n : 0,
            [&](int k) { swap_values(shifts[k].row, shifts[pivot(k)].row); });
  team.sync();
  for_lanes(team, 0, n, [&](int j) {
    for_steps(LaneTeam{}, 0, n, [&](int i) {
      const int of_column = i > j ? shifts[j].row : -shifts[j].col;
      lu(i, j) = times_power_of_two(lu(i, j), of_column - shifts[i].row);
    });
  });
}

/// Carries the equilibration of an n x n matrix over to its determinant and, on one lane, to a
/// right-hand side and its solution.
template <class Exponent>
struct ScalingOf {
  const ShiftsOf<Exponent>* shifts;  ///< null for a matrix that is as it was given
  int n;

  /// The e for which det(original) = 2^e det(scaled), on every lane.
  template <concepts::Team Team = LaneTeam>
  [[nodiscard]] SHOAL_DEVICE int of_determinant(const Team& team = {}) const {
    int sum = 0;
    for_lanes(team, 0, shifts == nullptr ? 0 : n, [&](int i) { sum -= row(i) + col(i); });
    return team_sum(team, sum);
  }

  /// The exponent that b is scaled by, besides those of the rows.
  template <class Entry>
  [[nodiscard]] SHOAL_DEVICE int of_side(const Entry& b) const {
    int size = INT_MIN;
    for_steps(LaneTeam{}, 0, n, [&](int i) {
      if (const auto part = abs_max(b(i)); part > 0)
        size = larger(size, exponent_of(part) + row(i));
    });
    return size == INT_MIN ? 0 : side_shift<decltype(abs_max(b(0)))>(size);
  }

  /// Entry i of b, for the scaled matrix.
  template <class T>
  [[nodiscard]] SHOAL_DEVICE T scaled(T entry, int i, int of_side) const {
    return times_power_of_two(entry, row(i) + of_side);
  }

  /// Entry i of x, for the matrix as it was given.
  template <class T>
  [[nodiscard]] SHOAL_DEVICE T restored(T entry, int i, int of_side) const {
    return times_power_of_two(entry, col(i) - of_side);
  }

 private:
  [[nodiscard]] SHOAL_DEVICE int row(int i) const { return shifts == nullptr ? 0 : shifts[i].row; }
  [[nodiscard]] SHOAL_DEVICE int col(int i) const { return shifts == nullptr ? 0 : shifts[i].col; }
};

using Scaling = ScalingOf<std::int16_t>;

}  // namespace shoal
