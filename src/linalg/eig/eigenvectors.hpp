// From the eigenvectors of the Schur form to the caller's: the product with Z, and normalization.
#pragma once

#include "team/phase.hpp"

namespace shoal::eig {

/// Z = Z X for an upper triangular X, in place: a column of the product needs none of Z to its
/// right. A lane takes whole rows. The caller syncs before and after.
template <concepts::Team Team, class ZView, class XView>
SHOAL_DEVICE void multiply_by_triangle(const Team& team, const ZView& z, const XView& x, int n) {
  using T = typename ZView::Scalar;
  constexpr int panel = fixed_order<Team> > 0 ? fixed_order<Team> : 4;
  for_lanes(team, 0, n, [&](int i) {
    SHOAL_UNROLL(1)
    for (int first = n - panel; first + panel > 0; first -= panel) {
      const T* columns[panel];
      T sums[panel];
      unrolled<panel>([&](int c) {
        columns[c] = x.column(larger(first + c, 0));
        sums[c] = T{0};
      });
      const auto add = [&](int k, T factor, int from) {
        unrolled<panel>([&](int c) {
          if (c >= from) sums[c] = multiply_add(factor, columns[c][k], sums[c]);
        });
      };
      pipelined<Team>(
          0, first, 1, [&](int k) { return z(i, k); }, [&](int k, T factor) { add(k, factor, 0); });
      unrolled<panel>([&](int c) {
        if (first + c >= 0) add(first + c, z(i, first + c), c);
      });
      unrolled<panel>([&](int c) {
        if (first + c >= 0) z(i, first + c) = sums[c];
      });
    }
  });
}

/// Writes the columns of `v` to `out` with unit norm and the phase of team/phase.hpp, a lane to a
/// column. `imaginary` marks a real matrix's conjugate pairs. Each column of `out` may start where
/// the same column of `v` does. `any_size` asks for safe scaling. The caller syncs before and
/// after.
template <concepts::Team Team, class View, class R>
SHOAL_DEVICE void store_normalized(const Team& team, const View& v, int n, int cols,
                                   const R* imaginary, bool any_size,
                                   const StridedView<Complex<R>>& out) {
  using T = typename View::Scalar;
  using C = Complex<R>;
  for_lanes(team, 0, cols, [&](int j) {
    if (!is_complex_v<T> && imaginary[j] < 0) return;
    const bool is_pair = !is_complex_v<T> && j + 1 < cols && imaginary[j] > 0;
    const auto entry = [&](int i) {
      if constexpr (is_complex_v<T>) {
        return v(i, j);
      } else {
        return C{v(i, j), is_pair ? v(i, j + 1) : 0};
      }
    };
    const R scale = any_size ? unit_scale(peak_of(Solo<Team>{}, 0, n, entry)) : 1;

    R sum = 0;
    PeakSearch<C> peak;
    const auto from_last = [&](int done) { return entry(n - 1 - done); };
    pipelined<Team>(0, n, 1, from_last, [&](int done, C x) {
      sum += abs_squared(x * scale);
      peak.offer(n - 1 - done, x * scale);
    });
    const bool is_real = !is_complex_v<T> && !is_pair;
    const C phase = is_real ? C{phase_for(peak.entry.re)} : phase_for(peak.entry);
    const C factor = phase * rsqrt_of_normal(sum);
    const R peak_size = smaller(real(peak.entry * factor), R{1});

    // Bottom up, since a complex entry covers the real ones below it.
    pipelined<Team>(0, n, 1, from_last, [&](int done, C x) {
      const int i = n - 1 - done;
      x = i == peak.row ? C{peak_size} : (x * scale) * factor;
      if (is_real) x.im = 0;
      out(i, j) = x;
      if (is_pair) out(i, j + 1) = conj(x);
    });
  });
}

/// Gives the complex Schur vectors `z` the phases of team/phase.hpp, and updates `t` to match.
/// `phases` is workspace for n entries. Syncs before and after; does nothing for a real matrix.
template <concepts::Team Team, class TView, class ZView, class T>
SHOAL_DEVICE void fix_schur_phases(const Team& team, const TView& t, const ZView& z, int n,
                                   T* phases) {
  if constexpr (is_complex_v<T>) {
    team.sync();
    for_lanes(team, 0, n, [&](int j) { phases[j] = fix_phase(Solo<Team>{}, z, n, j); });
    team.sync();
    for_lanes(team, 0, n, [&](int i) {
      for_steps(team, i + 1, n, [&](int j) { t(i, j) = conj(phases[i]) * t(i, j) * phases[j]; });
    });
    team.sync();
  }
}

}  // namespace shoal::eig
