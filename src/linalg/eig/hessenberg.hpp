// Reduction to Hessenberg form by reflectors, and its orthogonal factor (gehd2 and orghr).
#pragma once

#include "team/reflector.hpp"

namespace shoal::eig {

/// Reduces the n x n `a` in place. Leaves H, whose subdiagonal is real, reflector k below it in
/// column k, and n - 1 values in `tau`. The caller syncs before; it syncs at the end.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reduce_to_hessenberg(const Team& team, const View& a, int n, T* tau) {
  // A real matrix's last reflector has nothing to do.
  const int count = is_complex_v<T> ? n - 1 : n - 2;
  if (count + 1 < n && n > 1 && team.rank() == 0) tau[count] = T{0};
  for_steps(team, 0, count, [&](int k) {
    const Reflector<T> h{a.column(k), k + 1, n, make_reflector(team, a.column(k), k + 1, n)};
    if (team.rank() == 0) tau[k] = h.tau;
    if (h.tau == T{0}) return;
    reflect_rows(team, a, n, h);
    team.sync();
    reflect_columns(team, a, k + 1, n, h.adjoint());
    team.sync();
  });
  team.sync();
}

/// Replaces what `reduce_to_hessenberg` left in `a` by Q. Syncs before and after.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void form_hessenberg_q(const Team& team, const View& a, int n, const T* tau) {
  team.sync();
  // Backwards, Q's column k + 1 takes the place of reflector k + 1 just when that has been used.
  for_steps(team, 0, n - 1, [&](int done) {
    const int k = n - 2 - done;
    const Reflector<T> h{a.column(k), k + 1, n, tau[k]};
    if (!(h.tau == T{0})) reflect_columns(team, a, k + 2, n, h);
    for_lanes(team, 0, n, [&](int i) {
      T entry{0};
      if (i == h.first) entry = T{1} - h.tau;
      if (i > h.first) entry = -(h.tau * h.v[i]);
      a(i, k + 1) = entry;
    });
    team.sync();
  });
  for_lanes(team, 0, n, [&](int i) { a(i, 0) = T{static_cast<Real<T>>(i == 0)}; });
  team.sync();
}

}  // namespace shoal::eig
