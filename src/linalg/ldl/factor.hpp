// Right-looking LDL with Bunch and Kaufman's pivoting (sytf2, hetf2). The lines are the rows of the
// lower triangle.
//
// A step takes one column or two, so each team of a warp is at a column of its own. One that has
// finished goes on with steps that do nothing.
#pragma once

#include "linalg/direct/candidate.hpp"
#include "linalg/direct/products.hpp"
#include "linalg/ldl/pivot_block.hpp"
#include "team/staging.hpp"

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
  static constexpr int depth = 2;

  /// The pivot's last row, which is k or k + 1, is to be swapped with `row`.
  struct Choice {
    int last;
    int row;
  };

  [[nodiscard]] SHOAL_DEVICE T diagonal(int i) const { return symmetry_.on_diagonal(a_(i, i)); }

  /// Where entry (i, j) or its mirror image is stored.
  [[nodiscard]] SHOAL_DEVICE T& stored(int i, int j) const {
    return a_(larger(i, j), smaller(i, j));
  }

  /// The largest entry of column j in the rows from `begin` to `end`, but for the diagonal.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE auto search(const Team& team, int j, int begin, int end) const {
    direct::Candidate<R> best{0, j};
    in_flight<depth>(
        begin + team.rank(), end, team.size(), [&](int i) { return stored(i, j); },
        [&](int i, T entry) { best.offer(i == j ? 0 : abs1(entry), i); });
    return best.best_of(team);
  }

  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE Choice choose(const Team& team, int k) const {
    constexpr auto alpha = static_cast<R>(0.6403882032022076);  // (1 + sqrt(17)) / 8
    const int j = smaller(k, n_ - 1);
    const R corner = abs1(diagonal(j));
    const auto in_column = search(team, j, k + 1, n_);
    const R threshold = alpha * in_column.size();
    const bool is_small = corner < threshold;
    if (!any_team(team, is_small)) return {j, j};

    const int row = in_column.index;
    const R rival = abs1(diagonal(row));
    const R in_row = search(team, row, k, is_small ? n_ : 0).size();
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
    struct Entries {
      T chosen;
      T displaced;
      T leading;
    };
    const auto load = [&](int i) {
      const int from = i == row ? last : i;
      return Entries{stored(from, row), a_(from, last), a_(from, k)};
    };
    in_flight<depth>(last + 1 + team.rank(), n_, team.size(), load, [&](int i, const Entries& x) {
      stored(i, row) = i < row ? symmetry_.mirrored(x.displaced) : x.displaced;
      const T chosen = i > row ? symmetry_.mirrored(x.chosen) : x.chosen;
      first_row_[i] = is_pair ? symmetry_.mirrored(x.leading) : chosen;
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
    bool has_two_terms = is_pair;
    if constexpr (Team::kind != TeamKind::lane) has_two_terms |= !team.has_whole_warps();
    const int begin = View::tile_of(last + 1);
    const auto* const first = reinterpret_cast<const Tile*>(first_row_);
    const auto* const second = reinterpret_cast<const Tile*>(second_row_);
    direct::for_lines(team, last + 1, n_, View::tiles_in(n_) - begin, [&](const auto& group) {
      T x = symmetry_.mirrored(first_row_[group.line]);
      T y = symmetry_.mirrored(second_row_[group.line]);
      block.divide(x, y);
      Tile* const own = a_[group.line];
      if (group.leads()) {  // the lane that has the first tile, too
        reinterpret_cast<T*>(own)[last] = y;
        reinterpret_cast<T*>(own)[k] = x;
      }
      const int end = View::tile_of(group.line) + 1;
      if (has_two_terms) {
        group.template steps<Tile>(
            begin, end, [&](int t) { return own[t].plus(-x, first[t]).plus(-y, second[t]); },
            [&](int t, const Tile& sum) { own[t] = sum; });
      } else {
        group.template steps<Tile>(
            begin, end, [&](int t) { return own[t].plus(-x, first[t]); },
            [&](int t, const Tile& sum) { own[t] = sum; });
      }
    });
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
