// Solves with packed LDL factors (sytrs, hetrs). The lines are the columns of L, and each
// right-hand side is one line.
#pragma once

#include "linalg/direct/products.hpp"
#include "linalg/ldl/pivot_block.hpp"

namespace shoal::ldl {

template <class View>
class Substitution {
 public:
  using T = typename View::Scalar;
  using Tile = typename View::Tile;

  /// `bands` has room for 2 n entries.
  SHOAL_DEVICE Substitution(const View& l, int n, Symmetry symmetry, int* pivots, T* bands)
      : l_(l), n_(n), symmetry_(symmetry), swaps_(pivots), diagonal_(bands), coupling_(bands + n) {}

  /// Moves D to the bands, and rearranges L and the pivots so that column k follows one swap, of
  /// row k. Gives every lane the info. The caller syncs before and after.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE int unpack(const Team& team) const {
    const bool is_invalid = team_any(team, team.rank() == 0 && !read_pivots());
    team.sync();
    for_lanes(team, 0, n_, [&](int k) {
      diagonal_[k] = is_invalid ? not_a_number<T>() : symmetry_.on_diagonal(l_(k, k));
      for_steps(LaneTeam{}, View::tile_of(k) * View::width, k + 1, [&](int i) { l_(k, i) = T{0}; });
      if (swaps_[k] != starts_pair) return;
      coupling_[k] = l_(k, k + 1);
      l_(k, k + 1) = l_(k, swaps_[k + 1]);
      l_(k, swaps_[k + 1]) = T{0};
    });
    team.sync();
    int regular = n_;
    for_lanes(team, 0, n_, [&](int k) {
      if (starts_block(k) && block(k).is_singular()) regular = smaller(regular, k);
    });
    regular = -team_max(team, -regular);
    if (is_invalid) return info_outside_domain;
    return regular < n_ ? regular + 1 : info_ok;
  }

  /// Overwrites the right-hand side `own` with its solution. Every lane of the warp calls this.
  template <concepts::Team Team>
  SHOAL_DEVICE void solve(const direct::LineGroup<Team>& group, Tile* own) const {
    T* const x = reinterpret_cast<T*>(own);
    Real<T> peak = 0;
    for_steps(LaneTeam{}, 0, n_, [&](int i) { peak = larger(abs_max(x[i]), peak); });
    const int shift = side_shift<Real<T>>(exponent_of(peak));
    const auto scale = [&](int exponent) {
      group.sync();
      for_entries_of(group, exponent == 0 ? 0 : n_,
                     [&](int i) { x[i] = x[i] * power_of_two<Real<T>>(exponent); });
      group.sync();
    };
    scale(shift);
    forward(group, own);
    for_entries_of(group, n_, [&](int k) {
      if (!starts_block(k)) return;
      const bool is_pair = swaps_[k] == starts_pair;
      T second = is_pair ? x[k + 1] : T{0};
      block(k).divide(x[k], second);
      if (is_pair) x[k + 1] = second;
    });
    backward(group, own);
    scale(-shift);
  }

 private:
  /// In place of the swap of a pair's first row, which stays where it is.
  static constexpr int starts_pair = -1;

  template <concepts::Team Team, class Body>
  static SHOAL_DEVICE void for_entries_of(const direct::LineGroup<Team>& group, int count,
                                          const Body& body) {
    SHOAL_UNROLL(1)
    for (int i = group.rank; group.active && i < count; i += group.size) body(i);
  }

  /// On one lane: turns the pivots into swaps that count from 0. Returns whether a factorization
  /// could have given them. Any other becomes no swap.
  [[nodiscard]] SHOAL_DEVICE bool read_pivots() const {
    bool are_valid = true;
    SHOAL_UNROLL(1)
    for (int k = 0; k < n_; ++k) {
      const int pivot = swaps_[k];
      if (pivot >= -n_ && pivot < -k - 1 && swaps_[k + 1] == pivot) {
        swaps_[k] = starts_pair;
        swaps_[++k] = -pivot - 1;
      } else {
        const bool is_valid = pivot > k && pivot <= n_;
        swaps_[k] = is_valid ? pivot - 1 : k;
        are_valid &= is_valid;
      }
    }
    return are_valid;
  }

  [[nodiscard]] SHOAL_DEVICE bool starts_block(int k) const {
    return k == 0 || swaps_[k - 1] != starts_pair;
  }

  /// The transpose of the block that starts at k, since `divide` takes a row.
  [[nodiscard]] SHOAL_DEVICE PivotBlock<T> block(int k) const {
    const bool is_pair = swaps_[k] == starts_pair;
    const T below = is_pair ? coupling_[k] : T{0};
    return {is_pair, diagonal_[k], below, symmetry_.mirrored(below),
            diagonal_[is_pair ? k + 1 : k]};
  }

  template <concepts::Team Team>
  SHOAL_DEVICE void forward(const direct::LineGroup<Team>& group, Tile* own) const {
    T* const x = reinterpret_cast<T*>(own);
    for_steps(LaneTeam{}, 0, n_, [&](int k) {
      const int other = larger(swaps_[k], k);
      const T known = x[other];
      group.sync();
      if (group.leads()) swap_values(x[k], x[other]);
      group.sync();
      const Tile* const column = l_[k];
      group.template steps<Tile>(
          View::tile_of(k + 1), View::tiles_in(n_),
          [&](int t) { return own[t].plus(-known, column[t]); },
          [&](int t, const Tile& rest) { own[t] = rest; });
      group.sync();
    });
  }

  template <concepts::Team Team>
  SHOAL_DEVICE void backward(const direct::LineGroup<Team>& group, Tile* own) const {
    T* const x = reinterpret_cast<T*>(own);
    for_steps(LaneTeam{}, 0, n_, [&](int done) {
      const int k = n_ - 1 - done;
      const Tile* const column = l_[k];
      auto dot = direct::Tile<T, 1>::zero();
      group.sync();
      group.template steps<Tile>(
          View::tile_of(k + 1), View::tiles_in(n_),
          [&](int t) { return Pair<Tile>{column[t], own[t]}; },
          [&](int, const Pair<Tile>& tiles) {
            unrolled<View::width>([&](int u) {
              dot[0] = multiply_add(symmetry_.mirrored(tiles.first[u]), tiles.second[u], dot[0]);
            });
          });
      dot = group.sum(dot);
      group.sync();
      if (!group.leads()) return;
      x[k] = x[k] - dot[0];
      swap_values(x[k], x[larger(swaps_[k], k)]);
    });
  }

  View l_;
  int n_;
  Symmetry symmetry_;
  int* swaps_;
  T* diagonal_;
  T* coupling_;
};

}  // namespace shoal::ldl
