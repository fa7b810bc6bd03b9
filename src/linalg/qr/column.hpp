// One step of Householder QR (geqr2). The lines are columns, and they are packed as LAPACK does.
#pragma once

#include "linalg/direct/products.hpp"
#include "team/reflector.hpp"
#include "team/safe_scaling.hpp"

namespace shoal::qr {

/// Tile t of a column, with zeros in row j and above.
template <class View>
SHOAL_DEVICE auto below(const typename View::Tile* column, int t, int j) {
  using T = typename View::Scalar;
  const auto tile = column[t];
  return View::Tile::of([&](int w) { return w > j - t * View::width ? tile[w] : T{0}; });
}

/// Products with a column whose squared norm is in this range underflow only where the other
/// factor nearly does.
template <class R>
SHOAL_DEVICE bool is_moderate(R square) {
  return square >= power_of_two<R>(-40) && square <= Limits<R>::largest;
}

/// Makes reflector j (larfg) in column j and `tau[j]`, and applies its adjoint to the next `Others`
/// columns, if they exist. One reduction gives the norm and their dot products. The caller syncs
/// before and after.
template <int Others, concepts::Team Team, class View, class T>
SHOAL_DEVICE void reduce_column(const Team& team, const View& a, int rows, int cols, int j,
                                T* tau) {
  using R = Real<T>;
  using Tile = typename View::Tile;
  using Sums = direct::Tile<T, Others + 1>;
  constexpr int width = View::width;
  const int head = View::tile_of(j);
  const int tiles = View::tiles_in(rows);
  const direct::Band band(a, j, cols);
  const Sums top = Sums::of([&](int v) { return reinterpret_cast<const T*>(band[v])[j]; });

  R peak = 0;
  Sums sums = Sums::zero();
  const auto take_products = [&](const auto& scaled) {
    sums = Sums::zero();
    for_lanes(team, head, tiles, [&](int t) {
      const Tile x = below<View>(band[0], t, j).map(scaled);
      unrolled<width>([&](int w) { sums[0] = T{real(sums[0]) + abs_squared(x[w])}; });
      unrolled<Others>([&](int v) {
        const Tile other = below<View>(band[v + 1], t, j);
        unrolled<width>(
            [&](int w) { sums[v + 1] = multiply_add(conj(x[w]), other[w], sums[v + 1]); });
      });
    });
    sums = direct::tile_sum(team, sums);
  };
  take_products([](R part) { return part; });
  bool safe = is_moderate(real(sums[0]) + abs_squared(top[0])) &&
              (real(sums[0]) >= Limits<R>::underflow_floor || j + 1 == rows);
  unrolled<Others>([&](int v) { safe = safe && is_finite(sums[v + 1]); });
  SafeScaling<R> scaling(1);
  if (any_team(team, !safe)) {
    peak = peak_of(team, j + 1, rows, [&](int i) { return a(j, i); });
    scaling = SafeScaling<R>(safe ? 1 : larger(peak, abs_max(top[0])));
    take_products(scaling);
  }

  const T alpha = scaling(top[0]);
  const bool needed = peak != 0 || real(sums[0]) != 0 || imag(top[0]) != 0;
  const R length = -std::copysign(sqrt_of_normal(real(sums[0]) + abs_squared(alpha)), real(alpha));
  const ReflectorScalars<T> found =
      needed ? reflector_scalars(alpha, length) : ReflectorScalars<T>{0, 0};
  const T beta = needed ? T{scaling.undo(length)} : top[0];
  const Sums weights = Sums::of([&](int v) {
    return -(conj(found.tau) * multiply_add(conj(found.over_pivot), sums[v], top[v]));
  });
  const T over_pivot = found.over_pivot * scaling.second;
  team.sync();
  for_lanes(team, head, tiles, [&](int t) {
    const int diagonal = j - t * width;
    const Tile x = band[0][t];
    const Tile v =
        Tile::of([&](int w) { return w > diagonal ? (x[w] * scaling.first) * over_pivot : T{1}; });
    unrolled<Others>([&](int k) {
      const Tile old = band[k + 1][t];
      const Tile updated = old.plus(weights[k + 1], v);
      if (band.has(k + 1))
        band[k + 1][t] = Tile::of([&](int w) { return w < diagonal ? old[w] : updated[w]; });
    });
    band[0][t] = Tile::of([&](int w) {
      if (w == diagonal) return beta;
      return w < diagonal ? x[w] : v[w];
    });
  });
  if (team.rank() == 0) tau[j] = found.tau;
}

}  // namespace shoal::qr
