// Solves with packed LDL factors, which it first turns into P, L and D (sytrs2, hetrs2).
#pragma once

#include "linalg/direct/line_groups.hpp"
#include "linalg/ldl/pivot_block.hpp"
#include "linalg/lu/substitution.hpp"

namespace shoal::ldl {

template <class View>
class Substitution {
 public:
  using T = typename View::Scalar;
  using R = Real<T>;
  using Tile = typename View::Tile;

  /// The lines of `a` are the packed columns. `pivots` has room for n more integers after them, and
  /// `bands` for 2 n entries.
  SHOAL_DEVICE Substitution(const View& a, int n, Symmetry symmetry, int* pivots, T* bands)
      : a_(a),
        n_(n),
        symmetry_(symmetry),
        pivots_(pivots),
        swaps_(pivots + n),
        diagonal_(bands),
        coupling_(bands + n) {}

  /// Moves D to the bands. The lines become the rows of L, and of its mirror image above the
  /// diagonal. Gives every lane the info. The caller syncs before and after.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE int unpack(const Team& team) const {
    bool is_invalid = false;
    for_lanes(team, 0, n_, [&](int k) { is_invalid |= !read_pivot(k); });
    is_invalid = team_any(team, is_invalid);
    team.sync();
    for_lanes(team, 0, n_, [&](int j) {
      T* const column = &a_(j, 0);
      const bool is_pair = swaps_[j] == starts_pair;
      diagonal_[j] = is_invalid ? not_a_number<T>() : symmetry_.on_diagonal(column[j]);
      coupling_[j] = is_pair ? column[j + 1] : T{0};
      if (is_pair) column[j + 1] = a_(j + 1, j) = T{0};
      // A packed column lacks the swaps of the later steps.
      pipelined<Team, 2>(
          is_pair ? j + 2 : j + 1, n_, 1, [&](int k) { return larger(swaps_[k], k); },
          [&](int k, int other) {
            const T entry = column[other];
            column[other] = column[k];
            column[k] = symmetry_.mirrored(entry);
            a_(k, j) = entry;
          });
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

  /// Overwrites the first `count` lines of `sides` with their solutions. The caller syncs before
  /// and after.
  template <concepts::Team Team>
  SHOAL_DEVICE void solve(const Team& team, const View& sides, int count) const {
    const Team warp = within_warp(team);
    const bool has_a_warp = warp.size() > 1 && count * warp.size() <= team.size();
    const int work = has_a_warp ? 2 * warp.size() : View::tiles_in(n_);
    const lu::Triangle<View> triangle{a_, n_, nullptr, lu::Diagonal::unit};
    direct::for_lines(team, 0, count, work, [&](const auto& group) {
      Tile* const own = sides[group.line];
      T* const x = reinterpret_cast<T*>(own);
      const auto substitute = [&]<bool Backward>() {
        if (has_a_warp && group.spacing == 1) {
          lu::substitute_by_columns<Backward>(warp, triangle, own);
        } else {
          lu::substitute_by_rows<Backward>(group, triangle, own);
        }
      };
      const auto scale = [&](int exponent) {
        for_shares(group, 0, exponent == 0 ? 0 : n_,
                   [&](int i) { x[i] = x[i] * power_of_two<R>(exponent); });
      };
      R peak = 0;
      for_shares(group, 0, n_, [&](int i) { peak = larger(abs_max(x[i]), peak); });
      const int shift = side_shift<R>(exponent_of(group_max(group, peak)));
      scale(shift);
      lu::swap_entries(group, swaps_, n_, false, x);
      substitute.template operator()<false>();
      for_shares(group, 0, n_, [&](int k) { divide(k, x); });
      substitute.template operator()<true>();
      lu::swap_entries(group, swaps_, n_, true, x);
      scale(-shift);
    });
  }

 private:
  /// In place of the swap of a pair's first row, which stays where it is.
  static constexpr int starts_pair = -1;

  /// Sets swap k, which counts from 0. Returns whether a factorization could have given the pivot,
  /// and otherwise sets no swap.
  [[nodiscard]] SHOAL_DEVICE bool read_pivot(int k) const {
    const int pivot = pivots_[k];
    int first_negative = k;
    while (pivot < 0 && first_negative > 0 && pivots_[first_negative - 1] < 0) --first_negative;
    const bool is_first = pivot < 0 && (k - first_negative) % 2 == 0;
    const int row = pivot < 0 ? -(pivot + 1) : pivot - 1;
    const bool is_valid =
        row >= k && row < n_ && (!is_first || (row > k && pivots_[k + 1] == pivot));
    swaps_[k] = k;
    if (is_valid) swaps_[k] = is_first ? starts_pair : row;
    return is_valid;
  }

  [[nodiscard]] SHOAL_DEVICE bool starts_block(int k) const {
    return k == 0 || swaps_[k - 1] != starts_pair;
  }

  /// The transpose of the block that starts at k, since a PivotBlock divides a row.
  [[nodiscard]] SHOAL_DEVICE PivotBlock<T> block(int k) const {
    const bool is_pair = swaps_[k] == starts_pair;
    return {is_pair, diagonal_[k], coupling_[k], symmetry_.mirrored(coupling_[k]),
            diagonal_[is_pair ? k + 1 : k]};
  }

  /// Divides x by the block of D that starts at k, if one does.
  SHOAL_DEVICE void divide(int k, T* x) const {
    if (!starts_block(k)) return;
    const bool is_pair = swaps_[k] == starts_pair;
    T first = x[k];
    T second = is_pair ? x[k + 1] : T{0};
    block(k).divide(first, second);
    x[k] = first;
    if (is_pair) x[k + 1] = second;
  }

  View a_;
  int n_;
  Symmetry symmetry_;
  const int* pivots_;
  int* swaps_;
  T* diagonal_;
  T* coupling_;
};

}  // namespace shoal::ldl
