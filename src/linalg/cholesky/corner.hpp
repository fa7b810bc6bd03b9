#pragma once

#include "core/exponent.hpp"
#include "linalg/direct/tiles.hpp"
#include "platform/roots.hpp"

namespace shoal::cholesky {

/// A factored square on the diagonal. Every lane works it out for itself, which spares a barrier
/// for each of its columns.
template <class T, int Width>
struct Corner {
  using R = Real<T>;
  using Tile = direct::Tile<T, Width>;

  direct::Square<T, Width> l;
  R inverses[Width];
  int failed = Width;  ///< the first pivot that is not positive and finite

  SHOAL_DEVICE explicit Corner(const direct::Square<T, Width>& a) : l(a) {
    constexpr int lift = Limits<R>::digits;  // twice this makes any subnormal number normal
    unrolled<Width>([&](int u) {
      l[u] = divided(l[u], u);
      R pivot = real(l[u][u]);
      unrolled<Width>([&](int v) {
        if (v < u) pivot -= abs_squared(l[u][v]);
        if (v > u) l[u][v] = T{0};
      });
      if (!(pivot > 0 && pivot <= Limits<R>::largest)) failed = smaller(failed, u);
      const R scale = pivot < Limits<R>::underflow_floor ? power_of_two<R>(lift) : R{1};
      inverses[u] = rsqrt_of_normal(pivot * scale * scale) * scale;
      const R root = pivot * inverses[u];
      l[u][u] = T{root + (pivot - root * root) * (inverses[u] / 2)};
    });
  }

  /// The first `count` entries of row / L^H.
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
