// The shifts of a chain of bulges: the eigenvalues of a trailing block, as the roots of its
// characteristic polynomial (La Budde's recurrence, and Aberth's iteration with a lane to a root).
//
// That takes a fraction of the time of a QR iteration on the block. It is less accurate, but poor
// shifts only slow the convergence down.
#pragma once

#include "linalg/eig/chain_stretch.hpp"
#include "linalg/eig/shifts.hpp"
#include "team/precision.hpp"

namespace shoal::eig {

/// The monic characteristic polynomial of (B - centre) scale, for the block B of order `count`
/// that ends at h(hi, hi). Those of B's trailing blocks go in `table`, and the result comes last.
/// Returns its coefficients, from the constant one up. Syncs at the end.
template <concepts::Team Team, class View, class W>
SHOAL_DEVICE const W* characteristic_polynomial(const Team& team, const View& h, int hi, int count,
                                                W centre, Real<W> scale, W* table) {
  const auto lanes = nearby(team);
  const int warps = team.size() / lanes.size();
  const auto of_degree = [&](int degree) { return table + degree * (degree + 1) / 2; };
  if (team.rank() == 0) table[0] = W{1};
  team.sync();
  // Each polynomial adds its term to those of all higher degrees, by Horner's rule in the
  // subdiagonal entries, and so completes the next one.
  for_steps(team, 0, count, [&](int done) {
    const W* const last = of_degree(done);
    const int j = hi - done;
    const Real<W> factor = j > 0 ? real(h(j, j - 1)) * scale : 0;
    SHOAL_UNROLL(1)
    for (int degree = done + 1 + team.rank() / lanes.size(); degree <= count; degree += warps) {
      W* const sums = of_degree(degree);
      const bool completes = degree == done + 1;
      const W entry = converted<W>(h(hi + 1 - degree, j)) - (completes ? centre : W{0});
      for_lanes(lanes, 0, done + 1, [&](int power) {
        const W lower = power > 0 ? last[power - 1] : W{0};
        const W sum = multiply_add(entry, last[power], power < done ? sums[power] : W{0});
        sums[power] = completes ? lower - sum * scale : sum * factor;
      });
      if (completes && lanes.rank() == 0) sums[degree] = W{1};
    }
    team.sync();
  });
  return of_degree(count);
}

/// Approximates the roots of a monic polynomial, if their size is about 1. `roots` has room for
/// twice their number. Returns where in it they are. The caller syncs before; it syncs at the end.
template <concepts::Team Team, class T>
SHOAL_DEVICE ComplexOf<T>* find_roots(const Team& team, const T* coefficients, int count,
                                      ComplexOf<T>* roots) {
  using R = Real<T>;
  using C = Complex<R>;
  constexpr int max_iterations = 16;
  // The convergence is cubic, so a correction of this size leaves a far smaller error.
  constexpr R tolerance = R{1} / 1024;
  const auto over = [](C x) {
    return conj(x) * quick_reciprocal(x.re * x.re + (x.im * x.im + Limits<R>::smallest));
  };

  // They start on the circle of their geometric mean, and not symmetric to the real axis.
  const float share = quick_reciprocal(static_cast<float>(count));
  const float constant =
      larger(static_cast<float>(abs1(coefficients[0])), +Limits<float>::smallest);
  const R radius = std::exp2(std::log2(constant) * share);
  for_lanes(team, 0, count, [&](int k) {
    constexpr float tan_of_an_eighth_of_pi = 0.4142F;
    C z{1, tan_of_an_eighth_of_pi * ((static_cast<float>(2 * k) + 0.6F) * share - 1)};
    z = z * rsqrt_of_normal(abs_squared(z));
    unrolled<3>([&](int) { z = z * z; });
    roots[k] = z * radius;
  });
  team.sync();

  C* improved = roots + count;
  SHOAL_UNROLL(1)
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    const unsigned unsettled = bits_where(team, count, [&](int k) {
      const C z = roots[k];
      C value{1};
      C slope{0};
      C repulsion{0};  // its own term is zero
      SHOAL_UNROLL(4)
      for (int j = count - 1; j >= 0; --j) {
        slope = multiply_add(slope, z, value);
        value = multiply_add(value, z, C{coefficients[j]});
        repulsion = repulsion + over(z - roots[j]);
      }
      // Both are scaled, since a small divisor's square could underflow.
      const C divisor = slope - value * repulsion;
      const R scale = unit_scale(abs_max(divisor));
      const C correction = (value * scale) * over(divisor * scale);
      improved[k] = z - correction;
      return abs_max(correction) > tolerance * radius;
    });
    team.sync();
    swap_values(roots, improved);
    if (unsettled == 0) break;
  }
  return roots;
}

/// Writes Shifts from the block of order `count`, at most 32, that ends at h(hi, hi), and gives
/// every lane the number of their bulges: at least 1, and no more than the block's eigenvalues
/// fill. It computes in the type W, with `shift_search_entries` at `work`. The caller syncs before;
/// it syncs at the end.
template <class W, concepts::Team Team, class View, class R>
SHOAL_DEVICE int trailing_shifts(const Team& team, const View& h, int hi, int count,
                                 Shifts<R>* shifts, void* work) {
  using T = typename View::Scalar;
  using C = ComplexOf<W>;
  const auto lanes = nearby(team);
  const int top = hi + 1 - count;
  T trace{0};
  for_lanes(lanes, top, hi + 1, [&](int k) { trace = trace + h(k, k); });
  const T centre = scalar_sum(lanes, trace) * quick_reciprocal(static_cast<R>(count));
  const int exponent = exponent_of(peak_of(lanes, top, hi + 1, [&](int k) {
    return larger(abs_max(h(k, k) - centre), k > top ? abs_max(h(k, k - 1)) : 0);
  }));
  C* const roots = static_cast<C*>(work);
  W* const table = reinterpret_cast<W*>(roots + 2 * count);
  const W* const polynomial = characteristic_polynomial(team, h, hi, count, converted<W>(centre),
                                                        power_of_two<Real<W>>(-exponent), table);

  int bulges = 0;
  if (team.rank() < lanes.size()) {
    const C* const found = find_roots(lanes, polynomial, count, roots);
    auto* const values = reinterpret_cast<Complex<R>*>(found == roots ? roots + count : roots);
    for_lanes(lanes, 0, count, [&](int k) {
      constexpr R far = 1024;
      constexpr R nearly_real = R{1} / 8192;
      auto root = converted<Complex<R>>(abs1(found[k]) < far ? found[k] : C{0});
      if (!is_complex_v<T> && std::fabs(root.im) < nearly_real) root.im = 0;
      values[k] = root * power_of_two<R>(exponent) + Complex<R>{centre};
    });
    if (lanes.rank() == 0) shifts[0] = {Complex<R>{centre}, real(centre)};
    lanes.sync();
    const int most = is_complex_v<T> ? count : (count + 1) / 2;
    bulges = larger(pair_shifts<T>(lanes, values, count, most, shifts), 1);
  }
  if constexpr (Team::kind == TeamKind::block) bulges = team.broadcast(bulges);
  team.sync();
  return bulges;
}

}  // namespace shoal::eig
