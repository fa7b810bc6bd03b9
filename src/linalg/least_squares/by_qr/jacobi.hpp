// Least squares by one-sided Jacobi rotations (Hestenes, 1958), for a matrix that is not tall and
// whose lines are its rows.
//
// The rotations turn the matrix into S V^H and the right-hand sides into U^H b, both in place. So
// neither U nor V needs room of its own.
#pragma once

#include "linalg/direct/line_groups.hpp"
#include "team/norms.hpp"

namespace shoal::least_squares {

template <class View>
class Jacobi {
 public:
  using T = typename View::Scalar;
  using R = Real<T>;
  using Tile = typename View::Tile;

  /// The matrix is scaled so that an entry is at least 2 to this power, unless all are zero.
  static constexpr int size_exponent = squarable_exponent<R>;

  /// The right-hand sides are the `sides` lines after the matrix. `weights` has room for `rows`.
  SHOAL_DEVICE Jacobi(const View& a, int rows, int cols, int sides, double rtol, R* weights)
      : a_(a), rows_(rows), cols_(cols), sides_(sides), rtol_(rtol), weights_(weights) {}

  /// Makes the rows orthogonal, and gives every lane whether they became so. A team that is not
  /// `active` changes nothing. The caller syncs before; it syncs after.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE bool orthogonalize(const Team& team, bool active) const {
    constexpr int most_sweeps = 60;
    // Rows that can only depend on the others shrink for ever. They are left alone from a size
    // that is rounding error beside the cutoff.
    const R noise =
        Limits<R>::epsilon * static_cast<R>(smaller(rtol_, 1.0)) * power_of_two<R>(size_exponent);
    const R floor = larger(noise * noise, +Limits<R>::underflow_floor);
    const int rounds = (rows_ - 1) | 1;
    SHOAL_UNROLL(1)
    for (int sweep = 0; sweep < most_sweeps && any_team(team, active); ++sweep) {
      bool rotated = false;
      // A round robin: row `rounds`, if there is one, stays in its place.
      for_steps(LaneTeam{}, 0, rounds, [&](int round) {
        const auto visit = [&](const auto& group) {
          const int ahead = round + group.line;
          const int behind = round - group.line;
          const int i = ahead < rounds ? ahead : ahead - rounds;
          const int j = group.line == 0 ? rounds : behind + (behind < 0 ? rounds : 0);
          rotated |= rotate(only_if(active, group), i, j, floor);
        };
        direct::for_lines(team, rows_ % 2, (rows_ + 1) / 2, View::tiles_in(cols_) + sides_ / 2,
                          visit);
        team.sync();
      });
      active = team_any(team, rotated);
    }
    return !active;
  }

  /// Sets the weights to the reciprocals of the singular values above the cutoff, or else to zero,
  /// and gives every lane the rank. Syncs after.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE int truncate(const Team& team) const {
    R largest = 0;
    for_lanes(team, 0, rows_, [&](int i) {
      R square = 0;
      for_steps(LaneTeam{}, 0, cols_, [&](int j) { square += abs_squared(a_(i, j)); });
      weights_[i] = square > Limits<R>::underflow_floor ? std::sqrt(square) : 0;
      largest = larger(weights_[i], largest);
    });
    const double cutoff = rtol_ * team_max(team, largest);
    int rank = 0;
    for_lanes(team, 0, rows_, [&](int i) {
      const bool counts = weights_[i] > cutoff;
      weights_[i] = counts ? reciprocal_of_normal(weights_[i]) : 0;
      rank += static_cast<int>(counts);
    });
    team.sync();
    return team_sum(team, rank);
  }

  /// Overwrites the group's right-hand side with its solution. `spare` has room for two columns.
  template <concepts::Team Team>
  SHOAL_DEVICE void solve(const direct::LineGroup<Team>& group, T* spare) const {
    T* const x = &a_(group.line, 0);
    T* const projected = spare;
    T* const coefficients = spare + rows_;
    for_shares(group, 0, cols_, [&](int j) {
      if (j < rows_) projected[j] = x[j];
      x[j] = T{0};
    });
    // The second step makes up for what the rows lack of being orthogonal.
    for_steps(LaneTeam{}, 0, 2, [&](int step) {
      for_shares(group, 0, rows_, [&](int i) {
        T defect = projected[i];
        for_steps(LaneTeam{}, 0, step * cols_,
                  [&](int j) { defect = multiply_add(-a_(i, j), x[j], defect); });
        coefficients[i] = defect * weights_[i];
      });
      for_shares(group, 0, cols_, [&](int j) {
        T sum{0};
        for_steps(LaneTeam{}, 0, rows_, [&](int i) {
          sum = multiply_add(conj(a_(i, j)) * weights_[i], coefficients[i], sum);
        });
        x[j] = x[j] + sum;
      });
    });
  }

 private:
  /// Makes rows i and j orthogonal. Returns whether they were not.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE bool rotate(const direct::LineGroup<Team>& group, int i, int j,
                                         R floor) const {
    Tile* const first = a_[i];
    Tile* const second = a_[j];
    const int tiles = View::tiles_in(cols_);
    const auto load = [&](int t) { return Pair<Tile>{first[t], second[t]}; };
    auto sums = direct::Tile < R, is_complex_v<T> ? 4 : 3 > ::zero();
    T dot{0};
    group.template steps<Tile>(0, tiles, load, [&](int, const Pair<Tile>& x) {
      unrolled<View::width>([&](int u) {
        sums[0] += abs_squared(x.first[u]);
        sums[1] += abs_squared(x.second[u]);
        dot = multiply_add(conj(x.first[u]), x.second[u], dot);
      });
    });
    sums[2] = real(dot);
    if constexpr (is_complex_v<T>) sums[3] = imag(dot);
    sums = group.sum(sums);
    dot = T{sums[2]};
    if constexpr (is_complex_v<T>) dot.im = sums[3];

    const R tolerance = Limits<R>::epsilon * (1 + quick_sqrt(static_cast<R>(cols_)));
    if (!(smaller(sums[0], sums[1]) > floor &&
          abs_max(dot) > tolerance * quick_sqrt(sums[0]) * quick_sqrt(sums[1]))) {
      return false;
    }
    R half_gap = (sums[1] - sums[0]) / 2;
    const R scale = unit_scale(larger(std::fabs(half_gap), abs_max(dot)));
    half_gap *= scale;
    dot = dot * scale;
    const R radius = sqrt_of_normal(half_gap * half_gap + abs_squared(dot));
    const T tangent = dot * reciprocal_of_normal(half_gap + std::copysign(radius, half_gap));
    const R cosine = rsqrt_of_normal(1 + abs_squared(tangent));
    const T sine = tangent * cosine;
    const auto turned = [&](T x, T y) {
      return Pair<T>{multiply_add(-conj(sine), y, x * cosine), multiply_add(sine, x, y * cosine)};
    };
    group.template steps<Tile>(0, tiles, load, [&](int t, const Pair<Tile>& x) {
      first[t] = Tile::of([&](int u) { return turned(x.first[u], x.second[u]).first; });
      second[t] = Tile::of([&](int u) { return turned(x.first[u], x.second[u]).second; });
    });
    SHOAL_UNROLL(1)
    for (int line = rows_ + group.rank; line < rows_ + sides_; line += group.size) {
      const Pair<T> entries = turned(a_(line, i), a_(line, j));
      a_(line, i) = entries.first;
      a_(line, j) = entries.second;
    }
    return true;
  }

  View a_;
  int rows_;
  int cols_;
  int sides_;
  double rtol_;
  R* weights_;
};

}  // namespace shoal::least_squares
