// The unblocked Cholesky (potf2) of one tile's diagonal block, in registers.
#pragma once

#include "linalg/cholesky/pivot.hpp"
#include "linalg/direct/tiles.hpp"

namespace shoal::cholesky {

/// The factor of a diagonal block. Every lane computes it for itself, which saves a barrier for
/// each column.
template <class T, int Width>
struct DiagonalBlock {
  using R = Real<T>;
  using Tile = direct::Tile<T, Width>;

  direct::Square<T, Width> l;
  R inverses[Width];   ///< of the diagonal of L
  int failed = Width;  ///< the first pivot that is not positive and finite

  SHOAL_DEVICE explicit DiagonalBlock(const direct::Square<T, Width>& a) : l(a) {
    unrolled<Width>([&](int u) {
      l[u] = divided(l[u], u);
      R pivot = real(l[u][u]);
      unrolled<Width>([&](int v) {
        if (v < u) pivot -= abs_squared(l[u][v]);
        if (v > u) l[u][v] = T{0};
      });
      if (!is_pivot(pivot)) failed = smaller(failed, u);
      inverses[u] = inverse_root(pivot);
      l[u][u] = T{root_of(pivot, inverses[u])};
    });
  }

  /// Returns row L^-H in the first `count` entries, with the others unchanged.
  [[nodiscard]] SHOAL_DEVICE Tile divided(Tile row, int count = Width) const {
    unrolled<Width>([&](int u) {
      if (u >= count) return;
      unrolled<Width>([&](int v) {
        if (v < u) row[u] = multiply_add(-conj(l[u][v]), row[v], row[u]);
      });
      row[u] = row[u] * inverses[u];
    });
    return row;
  }
};

}  // namespace shoal::cholesky
