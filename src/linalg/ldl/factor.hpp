// Right-looking LDL with Bunch and Kaufman's pivoting (sytf2, hetf2). The lines are the rows of the
// lower triangle.
//
// A step takes one column or two, so each team of a warp is at a column of its own. One that has
// finished goes on with steps that do nothing.
#pragma once

#include "linalg/direct/candidate.hpp"
#include "linalg/direct/products.hpp"
#include "linalg/ldl/pivot_block.hpp"
#include "linalg/ldl/threshold.hpp"

namespace shoal::ldl {

template <class View>
class Elimination {
 public:
  using T = typename View::Scalar;
  using R = Real<T>;
  using Tile = typename View::Tile;

  /// `spare` has room for two lines, which hold the pivot's rows of the trailing matrix.
  SHOAL_DEVICE Elimination(const View& a, int n, Symmetry symmetry, int* pivots, T* spare)
      : a_(a),
        n_(n),
        symmetry_(symmetry),
        pivots_(pivots),
        first_row_(spare),
        second_row_(spare + View::tiles_in(n) * View::width) {}

  /// Leaves L, D and the pivots as LAPACK packs them, and gives every lane the info. A team that is
  /// not `active` changes nothing. With `warp_panel`, a block's first warp finds each pivot alone.
  /// The caller syncs before; it syncs after.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE int run(const Team& team, bool active, bool warp_panel) const {
    int info = 0;
    int k = active ? 0 : n_;
    SHOAL_UNROLL(1)
    while (any_team(team, k < n_)) {
      direct::on_panel_lanes(team, warp_panel,
                             [&](const Team& lanes) { bring_forward(lanes, k, choose(lanes, k)); });
      if (k < n_) {
        const bool is_pair = pivots_[k] < 0;
        const bool is_zero = update(team, k, is_pair);
        if (is_zero && info == 0) info = k + 1;
        k += is_pair ? 2 : 1;
      }
      team.sync();
    }
    return info;
  }

 private:
  /// The pivot's last row, which is k or k + 1, is to be swapped with `row`.
  struct Choice {
    int last;
    int row;
  };

  template <concepts::Team Team>
  static SHOAL_DEVICE bool shares_a_warp([[maybe_unused]] const Team& team) {
    if constexpr (Team::kind == TeamKind::lane) {
      return false;
    } else {
      return !team.has_whole_warps();
    }
  }

  [[nodiscard]] SHOAL_DEVICE T diagonal(int i) const { return symmetry_.on_diagonal(a_(i, i)); }

  /// The largest magnitude in row and column `row` of the matrix from k to `end`, but for the
  /// diagonal's.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE R peak_of_row(const Team& team, int row, int k, int end) const {
    const T* const before = &a_(row, 0);
    R peak = 0;
    for_lanes(team, k, end - 1,
              [&](int i) { peak = larger(abs1(*(i < row ? before + i : &a_(i + 1, row))), peak); });
    if (shares_a_warp(team)) return team_max(within_warp(team), peak);
    direct::Candidate<R> best{0, 0};
    best.offer(peak, 0);
    return best.best_of(team).size();
  }

  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE Choice choose(const Team& team, int k) const {
    constexpr auto alpha = static_cast<R>(pivot_threshold);
    const int j = smaller(k, n_ - 1);
    const R corner = abs1(diagonal(j));
    direct::Candidate<R> in_column{0, j};
    for_lanes(team, k + 1, n_, [&](int i) { in_column.offer(abs1(a_(i, k)), i); });
    in_column = in_column.best_of(team);
    const R threshold = alpha * in_column.size();
    const bool is_small = corner < threshold;
    if (!any_team(team, is_small)) return {j, j};

    const int row = in_column.index;
    const R rival = abs1(diagonal(row));
    const R in_row = peak_of_row(team, row, k, is_small ? n_ : 0);
    // The bound may underflow to zero.
    if (!is_small || (corner > 0 && corner >= threshold * (in_column.size() / in_row)))
      return {j, j};
    return {rival >= alpha * in_row ? k : k + 1, row};
  }

  /// Makes the swap in the trailing matrix, stores the block of D and its pivots, and copies the
  /// rest of the block's rows to the spare lines.
  template <concepts::Team Team>
  SHOAL_DEVICE void bring_forward(const Team& team, int k, Choice choice) const {
    const int last = choice.last;
    const int row = choice.row;
    const bool is_pair = last > k;
    const T corner = diagonal(row);
    const T below = a_(row, smaller(k, last));
    team.sync();
    T* const before = &a_(row, 0);
    for_lanes(team, last + 1, n_, [&](int i) {
      // Entry (i, row) or its mirror image trades places with entry (i, last).
      T* const own = &a_(i, 0);
      T* const crossing = i < row ? before + i : own + row;
      const T* const source = i == row ? &a_(last, 0) : own;
      const T entry = *(i == row ? own + last : crossing);
      const T displaced = source[last];
      const T leading = source[k];
      *crossing = i < row ? symmetry_.mirrored(displaced) : displaced;
      const T chosen = i > row ? symmetry_.mirrored(entry) : entry;
      first_row_[i] = is_pair ? symmetry_.mirrored(leading) : chosen;
      second_row_[i] = is_pair ? chosen : T{0};
    });
    team.sync();
    if (team.rank() != 0 || k == n_) return;
    if (is_pair) a_(k, k) = diagonal(k);
    a_(last, k) = below;
    a_(last, last) = corner;
    pivots_[k] = pivots_[last] = is_pair ? -row - 1 : row + 1;
    // With these zeros, an update of whole tiles leaves L as it is.
    first_row_[k] = first_row_[last] = second_row_[k] = second_row_[last] = T{0};
  }

  /// Stores the block's columns of L, and updates the trailing matrix. Returns whether the pivot is
  /// zero, and then there are only zeros under it.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE bool update(const Team& team, int k, bool is_pair) const {
    const int last = is_pair ? k + 1 : k;
    const T corner = a_(k, k);
    const T below = a_(last, k);
    const bool is_zero = !is_pair && corner == T{0};
    const PivotBlock<T> block(is_pair, is_zero ? T{1} : corner, symmetry_.mirrored(below), below,
                              a_(last, last));
    const int begin = View::tile_of(last + 1);
    const auto* const first = reinterpret_cast<const Tile*>(first_row_);
    const auto* const second = reinterpret_cast<const Tile*>(second_row_);
    const auto update_rows = [&]<int Terms, int Depth>() {
      SHOAL_UNROLL(1)
      for (int i = n_ - 1 - team.rank(); i > last; i -= team.size()) {
        T x = symmetry_.mirrored(first_row_[i]);
        T y = Terms == 2 ? symmetry_.mirrored(second_row_[i]) : T{0};
        block.divide(x, y);
        Tile* const own = a_[i];
        if (Terms == 2) reinterpret_cast<T*>(own)[last] = y;
        reinterpret_cast<T*>(own)[k] = x;
        const auto updated = [&](int t) {
          // Copies, so that each is one load.
          const Tile old = own[t];
          const Tile of_first = first[t];
          const Tile of_second = second[t];
          const Tile sum = old.plus(-x, of_first);
          return Terms == 2 ? sum.plus(-y, of_second) : sum;
        };
        pipelined<Team, Depth>(begin, View::tile_of(i) + 1, 1, updated,
                               [&](int t, const Tile& sum) { own[t] = sum; });
      }
    };
    constexpr int depth = Team::kind == TeamKind::lane || sizeof(T) > 8 ? 1 : 2;
    // A team that shares its warp never skips the second term, so that the warp does not diverge.
    if (shares_a_warp(team)) {
      update_rows.template operator()<2, 1>();
    } else if (is_pair) {
      update_rows.template operator()<2, depth>();
    } else {
      update_rows.template operator()<1, depth>();
    }
    return is_zero;
  }

  View a_;
  int n_;
  Symmetry symmetry_;
  int* pivots_;
  T* first_row_;
  T* second_row_;
};

}  // namespace shoal::ldl
