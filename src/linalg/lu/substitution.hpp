// Triangular solves (trsm), with a line for each right-hand side. The matrix's lines are rows. Each
// solves with the lower triangle, or `Backward` with the upper one.
#pragma once

#include "linalg/direct/products.hpp"
#include "linalg/lu/task.hpp"
#include "team/divisor.hpp"

namespace shoal::lu {

/// Leaves each diagonal entry's `Divisor::inverse` in its place, and its scale in `scales`.
template <concepts::Team Team, class View, class R>
SHOAL_DEVICE void invert_diagonal(const Team& team, const View& a, int n, R* scales) {
  for_lanes(team, 0, n, [&](int i) {
    const Divisor divisor(a(i, i));
    a(i, i) = divisor.inverse;
    scales[i] = divisor.scale;
  });
}

/// A matrix after `invert_diagonal`.
template <class View>
struct Triangle {
  View a;
  int n;
  const Real<typename View::Scalar>* scales;
  Diagonal diagonal;
};

/// The square on the diagonal in tile `t`.
template <bool Backward, class View>
class Corner {
 public:
  using T = typename View::Scalar;
  using R = Real<T>;
  static constexpr int width = View::width;

  SHOAL_DEVICE Corner(const Triangle<View>& triangle, const direct::Band<View>& band, int t)
      : band_(band), entries_(band.get(t)), diagonal_(triangle.diagonal) {
    unrolled<width>([&](int u) {
      scales_[u] = diagonal_ != Diagonal::unit && band.has(u) ? triangle.scales[t * width + u] : 1;
    });
  }

  [[nodiscard]] SHOAL_DEVICE auto solve(typename View::Tile x) const {
    unrolled<width>([&](int step) {
      const int u = Backward ? width - 1 - step : step;
      unrolled<width>([&](int v) {
        if (Backward ? v > u : v < u) x[u] = multiply_add(-entries_[u][v], x[v], x[u]);
      });
      const T inverse = diagonal_ == Diagonal::conjugated ? conj(entries_[u][u]) : entries_[u][u];
      const T divided = (x[u] * scales_[u]) * inverse;
      if (diagonal_ != Diagonal::unit) x[u] = divided;
      if (!band_.has(u)) x[u] = T{0};
    });
    return x;
  }

 private:
  const direct::Band<View>& band_;
  typename View::Square entries_;
  R scales_[width];
  Diagonal diagonal_;
};

/// Finds each tile of x from the products of its rows with what is known.
template <bool Backward, concepts::Team Team, class View, class Tile>
SHOAL_DEVICE void substitute_by_rows(const direct::Share<Team>& share,
                                     const Triangle<View>& triangle, Tile* own) {
  const int tiles = View::tiles_in(triangle.n);
  for_steps(share.team, 0, tiles, [&](int step) {
    const int t = Backward ? tiles - 1 - step : step;
    const direct::Band band(triangle.a, t * View::width, triangle.n);
    Tile x = Tile::zero();
    if (share.leads()) x = own[t];
    x = add_products<false, true>(share, band, own, Backward ? t + 1 : 0, Backward ? tiles : t, x);
    const Corner<Backward, View> corner(triangle, band, t);  // its loads pass while the sum is made
    x = corner.solve(share.sum(x));
    if (share.leads()) own[t] = x;
    share.sync();
  });
}

/// Finds all of x, and takes each tile's columns from the rest at once. For lanes that have a
/// single right-hand side between them, which would otherwise spend their time on sums.
template <bool Backward, concepts::Team Team, class View, class Tile>
SHOAL_DEVICE void substitute_by_columns(const Team& lanes, const Triangle<View>& triangle,
                                        Tile* own) {
  using T = typename View::Scalar;
  constexpr int width = View::width;
  const int tiles = View::tiles_in(triangle.n);
  T* const entries = reinterpret_cast<T*>(own);
  for_steps(lanes, 0, tiles, [&](int step) {
    const int t = Backward ? tiles - 1 - step : step;
    const direct::Band band(triangle.a, t * width, triangle.n);
    const Tile x = Corner<Backward, View>(triangle, band, t).solve(own[t]);
    pipelined<Team, 2>((Backward ? 0 : (t + 1) * width) + lanes.rank(),
                       Backward ? t * width : triangle.n, lanes.size(),
                       [&](int i) { return Pair<Tile, T>{triangle.a[i][t], entries[i]}; },
                       [&](int i, Pair<Tile, T> row) {
                         unrolled<width>([&](int u) {
                           row.second = multiply_add(-row.first[u], x[u], row.second);
                         });
                         entries[i] = row.second;
                       });
    lanes.sync();
    if (lanes.rank() == 0) own[t] = x;
  });
  lanes.sync();
}

/// Swaps the entries of a line as the pivots did the rows, or undoes that.
template <concepts::Team Team, class T>
SHOAL_DEVICE void swap_entries(const direct::Share<Team>& share, const int* pivots, int n,
                               bool undo, T* own) {
  if (share.leads()) {
    for_steps(share.team, 0, n, [&](int step) {
      const int j = undo ? n - 1 - step : step;
      const int other = pivots[j];
      if (other >= 0 && other < n) swap_values(own[j], own[other]);
    });
  }
  share.sync();
}

}  // namespace shoal::lu
