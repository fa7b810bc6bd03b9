// Triangular solves (trsm): forward substitution with the lower triangle, or `Backward` with the
// upper. The matrix's lines are rows, and each right-hand side is one line.
#pragma once

#include "linalg/direct/products.hpp"
#include "linalg/lu/task.hpp"
#include "team/divisor.hpp"

namespace shoal::lu {

/// A power of two as its leading 16 bits, after which it has only zeros.
class ShortScale {
 public:
  template <class R>
  SHOAL_DEVICE void set(R scale) {
    bits_ = static_cast<std::uint16_t>(leading_bits(scale) >> 16);
  }

  template <class R>
  [[nodiscard]] SHOAL_DEVICE R as() const {
    return with_leading_bits<R>(unsigned{bits_} << 16);
  }

 private:
  std::uint16_t bits_;
};

/// Replaces each diagonal entry by its `Divisor::inverse`, and puts its scale in `scales`. The
/// caller syncs before and after.
template <concepts::Team Team, class View>
SHOAL_DEVICE void invert_diagonal(const Team& team, const View& a, int n, ShortScale* scales) {
  for_lanes(team, 0, n, [&](int i) {
    const Divisor divisor(a(i, i));
    a(i, i) = divisor.inverse;
    scales[i].set(divisor.scale);
  });
}

/// A matrix after `invert_diagonal`.
template <class View>
struct Triangle {
  View a;
  int n;
  const ShortScale* scales;
  Diagonal diagonal;
};

/// Substitution with the diagonal block of tile `t`, in registers.
template <bool Backward, class View>
class DiagonalBlock {
 public:
  using T = typename View::Scalar;
  using R = Real<T>;
  static constexpr int width = View::width;

  SHOAL_DEVICE DiagonalBlock(const Triangle<View>& triangle, const direct::Band<View>& band, int t)
      : band_(band), entries_(band.get(t)), diagonal_(triangle.diagonal) {
    if (diagonal_ != Diagonal::unit) scales_ = reinterpret_cast<const Scales*>(triangle.scales)[t];
  }

  [[nodiscard]] SHOAL_DEVICE auto solve(typename View::Tile x) const {
    unrolled<width>([&](int step) {
      const int u = Backward ? width - 1 - step : step;
      unrolled<width>([&](int v) {
        if (Backward ? v > u : v < u) x[u] = multiply_add(-entries_[u][v], x[v], x[u]);
      });
      const T inverse = diagonal_ == Diagonal::conjugated ? conj(entries_[u][u]) : entries_[u][u];
      const T divided = (x[u] * scales_.at[u].template as<R>()) * inverse;
      if (diagonal_ != Diagonal::unit) x[u] = divided;
      if (!band_.has(u)) x[u] = T{0};
    });
    return x;
  }

 private:
  /// For one load. Those past the last row are arbitrary.
  struct alignas(width * sizeof(ShortScale)) Scales {
    ShortScale at[width];
  };

  const direct::Band<View>& band_;
  typename View::Square entries_;
  Scales scales_{};
  Diagonal diagonal_;
};

/// Overwrites the right-hand side `own` with its solution, by dot products of each row with the
/// known part of x. The group syncs after each tile.
template <bool Backward, concepts::Team Team, class View, class Tile>
SHOAL_DEVICE void substitute_by_rows(const direct::LineGroup<Team>& group,
                                     const Triangle<View>& triangle, Tile* own) {
  const int tiles = View::tiles_in(triangle.n);
  for_steps(group.team, 0, tiles, [&](int step) {
    const int t = Backward ? tiles - 1 - step : step;
    const direct::Band band(triangle.a, t * View::width, triangle.n);
    Tile x = Tile::zero();
    if (group.leads()) x = own[t];
    x = add_dot_products<false, true>(group, band, own, Backward ? t + 1 : 0, Backward ? tiles : t,
                                      x);
    const DiagonalBlock<Backward, View> block(triangle, band, t);  // its loads overlap the sum
    x = block.solve(group.sum(x));
    if (group.leads()) own[t] = x;
    group.sync();
  });
}

/// The same by columns (axpy): each solved tile updates the rest of `own`. It suits lanes that
/// share one right-hand side, since it has no reductions. They sync at the end.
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
    const Tile x = DiagonalBlock<Backward, View>(triangle, band, t).solve(own[t]);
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

/// Applies the row swaps to one right-hand side (laswp), or undoes them, and syncs the group. A
/// pivot out of range is skipped.
template <concepts::Team Team, class T>
SHOAL_DEVICE void swap_entries(const direct::LineGroup<Team>& group, const int* pivots, int n,
                               bool undo, T* own) {
  const auto row = [&](int step) { return undo ? n - 1 - step : step; };
  if (group.leads()) {
    pipelined<Team>(
        0, n, 1, [&](int step) { return pivots[row(step)]; },
        [&](int step, int other) {
          if (other >= 0 && other < n) swap_values(own[row(step)], own[other]);
        });
  }
  group.sync();
}

}  // namespace shoal::lu
