// The principal logarithm of a Schur form, by inverse scaling and squaring: square roots until T is
// near I, then a Pade approximant in partial fractions (Al-Mohy and Higham, 2012). The roots cancel
// only in the diagonal blocks, whose logarithms are taken from the eigenvalues instead.
#pragma once

#include <numbers>

#include "linalg/functions/schur/root.hpp"

namespace shoal::functions {

/// log(I + N) is the integral of (I + x N)^-1 N over x from 0 to 1, and Gauss and Legendre's rule
/// for it is the Pade approximant. Its error is below rounding where |N| is at most `reach`.
template <class R>
struct Quadrature {
  static constexpr int points = Limits<R>::single ? 4 : 8;
  static constexpr R reach = static_cast<R>(Limits<R>::single ? 0.36 : 0.32);

  R node;
  R weight;

  SHOAL_DEVICE explicit Quadrature(int point) {
    const int pair = point / 2;
    const auto one_of = [&](double a, double b, double c, double d) {
      if (pair < 2) return static_cast<R>(pair == 0 ? a : b);
      return static_cast<R>(pair == 2 ? c : d);
    };
    if constexpr (Limits<R>::single) {
      node = one_of(0.06943184420297371, 0.33000947820757187, 0, 0);
      weight = one_of(0.17392742256872692, 0.32607257743127305, 0, 0);
    } else {
      node =
          one_of(0.019855071751231884, 0.10166676129318664, 0.2372337950418355, 0.4082826787521751);
      weight =
          one_of(0.05061426814518813, 0.11119051722668724, 0.15685332293894363, 0.181341891689181);
    }
    if (point % 2 != 0) node = 1 - node;
  }
};

/// Leaves the logarithms of the diagonal blocks in `kept`: in row i, entry (i, i) and then the
/// other entry of that row of a pair. Gives every lane the geometric mean of the extreme
/// eigenvalues.
template <concepts::Team Team, class Form, class View>
SHOAL_DEVICE auto keep_diagonal_logarithms(const Team& team, const Form& form, const View& kept) {
  using T = typename Form::Scalar;
  using R = Real<T>;
  R highest = 0;
  R lowest = Limits<R>::largest;
  for_lanes(team, 0, form.blocks, [&](int block) {
    const Span at = form.span(block);
    const Complex<R> value = form.eigenvalue(at);
    const R size = modulus(value);
    highest = larger(highest, size);
    lowest = smaller(lowest, size);
    // Near 1, adding a multiple of log 2 would cancel.
    const bool in_range = form.exponent == 0 || std::abs(exponent_of(size) + form.exponent) < 64;
    const R level = std::log(times_power_of_two(size, in_range ? form.exponent : 0)) +
                    static_cast<R>(in_range ? 0 : form.exponent) * std::numbers::ln2_v<R>;
    const R angle = std::atan2(value.im, value.re);
    if constexpr (is_complex_v<T>) {
      kept(at.first, 0) = {level, angle};
    } else {
      kept(at.first, 0) = kept(at.last, 0) = level;
      if (at.is_pair()) {
        kept(at.first, 1) = form.t(at.first, at.last) / value.im * angle;
        kept(at.last, 1) = form.t(at.last, at.first) / value.im * angle;
      }
    }
  });
  team.sync();
  return std::sqrt(team_max(team, highest)) * std::sqrt(-team_max(team, -lowest));
}

/// Takes roots until T is within `reach` of I, or is not finite. Gives every lane their number.
template <concepts::Team Team, class Form>
SHOAL_DEVICE int approach_identity(const Team& team, const Form& form) {
  using T = typename Form::Scalar;
  using R = Real<T>;
  constexpr R reach = Quadrature<R>::reach;
  int roots = 0;
  SHOAL_UNROLL(1)
  for (; roots < 2 * Limits<R>::max_exponent; ++roots) {
    R square = 0;
    for_hessenberg(team, form.n, [&](int i, int j) {
      const T entry = form.t(i, j) - T{static_cast<R>(i == j)};
      square += is_finite(entry) ? abs_squared(entry) : not_a_number<R>();
    });
    team.sync();
    if (!(team_sum(team, square) > reach * reach)) break;
    take_root(team, form);
  }
  return roots;
}

/// Column j of the approximant above its diagonal block, into `y`. A lane solves alone, and keeps
/// each solution in row j of `y`, where the logarithm has zeros.
template <class Form, class View>
SHOAL_DEVICE void approximate_column(const Form& form, int own_block, int j, const View& y) {
  using T = typename Form::Scalar;
  using R = Real<T>;
  const auto& t = form.t;
  const int end = form.span(own_block).last + 1;
  for_steps(LaneTeam{}, 0, Quadrature<R>::points, [&](int point) {
    const Quadrature<R> rule(point);
    // T - I, entry by entry, and the diagonal of I + x (T - I).
    const auto excess = [&](int i) { return t(i, j) - T{static_cast<R>(i == j)}; };
    for_steps(LaneTeam{}, 0, own_block + 1, [&](int done) {
      const Span rows = form.span(own_block - done);
      T sums[Block<T>::order] = {};
      SHOAL_UNROLL(4)
      for (int k = rows.last + 1; k < end; ++k) {
        unrolled<Block<T>::order>(
            [&](int i) { sums[i] = multiply_add(t(rows.at(i), k), y(j, k), sums[i]); });
      }
      unrolled<Block<T>::order>([&](int i) { sums[i] = excess(rows.at(i)) - sums[i] * rule.node; });
      const T pivot = (t(rows.first, rows.first) - T{1}) * rule.node + T{1};
      if constexpr (is_complex_v<T>) {
        sums[0] = sums[0] * conj(pivot) * reciprocal_of_normal(abs_squared(pivot));
      } else {
        const R above = rows.is_pair() ? t(rows.first, rows.last) * rule.node : 0;
        const R below = rows.is_pair() ? t(rows.last, rows.first) * rule.node : 0;
        const R inverse = reciprocal_of_normal(pivot * pivot - above * below);
        const R first = (pivot * sums[0] - above * sums[1]) * inverse;
        sums[1] = (pivot * sums[1] - below * sums[0]) * inverse;
        sums[0] = first;
      }
      unrolled<Block<T>::order>([&](int i) {
        const int row = rows.at(i);
        if (i > 0 && !rows.is_pair()) return;
        y(j, row) = sums[i];
        if (done > 0) y(row, j) = multiply_add(rule.weight, sums[i], point == 0 ? T{0} : y(row, j));
      });
    });
  });
}

/// Writes the logarithm of 2^exponent T to the n x n `y`, and overwrites T. No eigenvalue is zero.
/// `spare` has n rows and two columns. The caller syncs before; it syncs after.
template <concepts::Team Team, class Form, class View>
SHOAL_DEVICE void take_logarithm(const Team& team, const Form& form, const View& y,
                                 const View& spare) {
  using T = typename Form::Scalar;
  using R = Real<T>;
  const int n = form.n;
  // A positive factor changes only the logarithm's diagonal, and this one saves roots.
  const R middle = larger(keep_diagonal_logarithms(team, form, spare),
                          form.peak * power_of_two<R>(-summable_exponent<R>));
  const R factor = 1 / larger(middle, +Limits<R>::smallest);
  for_hessenberg(team, n, [&](int i, int j) { form.t(i, j) = form.t(i, j) * factor; });
  team.sync();
  const int roots = approach_identity(team, form);

  for_lanes(team, 0, n, [&](int j) {
    int block = smaller(j, form.blocks - 1);
    while (form.span(block).first > j) --block;
    if (block > 0) approximate_column(form, block, j, y);
  });
  team.sync();
  for_lanes(team, 0, form.blocks, [&](int block) {
    const Span rows = form.span(block);
    for_steps(team, rows.first, rows.last + 1, [&](int i) {
      for_steps(team, 0, n, [&](int j) {
        T entry{0};
        if (j >= rows.first)
          entry = j > rows.last ? times_power_of_two(y(i, j), roots) : spare(i, i == j ? 0 : 1);
        y(i, j) = entry;
      });
    });
  });
  team.sync();
}

}  // namespace shoal::functions
