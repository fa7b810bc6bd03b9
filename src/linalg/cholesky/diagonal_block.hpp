// The unblocked Cholesky (potf2) of one tile's diagonal block, in registers.
#pragma once

#include "core/exponent.hpp"
#include "linalg/direct/tiles.hpp"
#include "platform/roots.hpp"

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
    constexpr int shift = Limits<R>::digits;  // twice this makes any subnormal number normal
    unrolled<Width>([&](int u) {
      l[u] = divided(l[u], u);
      R pivot = real(l[u][u]);
      unrolled<Width>([&](int v) {
        if (v < u) pivot -= abs_squared(l[u][v]);
        if (v > u) l[u][v] = T{0};
      });
      if (!(pivot > 0 && pivot <= Limits<R>::largest)) failed = smaller(failed, u);
      const R scale = pivot < Limits<R>::underflow_floor ? power_of_two<R>(shift) : R{1};
      inverses[u] = rsqrt_of_normal(pivot * scale * scale) * scale;
      const R root = pivot * inverses[u];
      l[u][u] = T{root + (pivot - root * root) * (inverses[u] / 2)};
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
