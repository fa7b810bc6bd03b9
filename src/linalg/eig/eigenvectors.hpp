// From the eigenvectors of the Schur form to the caller's: the product with Z, and normalization.
#pragma once

#include "linalg/blocks/norms.hpp"

namespace shoal::eig {

/// Z = Z X for a triangular X, in place: a column of the product needs none of Z to its right.
template <class Team, class ZView, class XView>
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

/// Writes the columns of `v` to `out` with unit norm and their largest entry real and positive.
/// `imaginary` marks a real matrix's conjugate pairs. Each column of `out` may start where the same
/// column of `v` does. `any_size` says that squares of the entries may be out of range.
template <class Team, class View, class R>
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
    R largest = 0;
    R runner_up = 0;
    int pivot = 0;
    C pivot_entry{0};
    pipelined<Team>(0, n, 1, entry, [&](int i, C x) {
      const R square = abs_squared(x * scale);
      sum += square;
      runner_up = larger(runner_up, smaller(square, largest));
      if (square > largest) {
        pivot = i;
        pivot_entry = x * scale;
      }
      largest = larger(largest, square);
    });
    const R over_norm = rsqrt_of_normal(sum);
    const R over_largest = rsqrt_of_normal(largest);
    const bool is_real = !is_complex_v<T> && !is_pair;
    const C factor = is_real ? C{std::copysign(over_norm, pivot_entry.re)}
                             : conj(pivot_entry) * over_largest * over_norm;
    // At a near tie, rounding must not lift another entry above the real one.
    constexpr R margin = 4 * Limits<R>::epsilon;
    const R lift = runner_up > (1 - 2 * margin) * largest ? 1 + margin : 1;
    const R pivot_size = smaller(real(pivot_entry * factor) * lift, R{1});

    // Bottom up, since a complex entry covers the real ones below it.
    pipelined<Team>(
        0, n, 1, [&](int done) { return entry(n - 1 - done); },
        [&](int done, C x) {
          const int i = n - 1 - done;
          x = i == pivot ? C{pivot_size} : (x * scale) * factor;
          if (is_real) x.im = 0;
          out(i, j) = x;
          if (is_pair) out(i, j + 1) = conj(x);
        });
  });
}

}  // namespace shoal::eig
