// Sylvester's and Lyapunov's equations in the Schur bases (Bartels and Stewart, 1972). The blocks
// of one antidiagonal of the solution do not depend on each other, so they are solved together.
#pragma once

#include "linalg/functions/schur/blocks.hpp"

namespace shoal::functions {

/// With S the first form's T, and R the second's.
enum class Equation : std::uint8_t {
  sylvester,   ///< S Y + Y R = C
  continuous,  ///< S Y + Y R^H = C
  discrete,    ///< unit Y - S Y R^H = C, where `unit` undoes the forms' scaling
};

template <class Form>
SHOAL_DEVICE auto unit_of(const Form& a) {
  return power_of_two<typename Form::R>(-2 * a.exponent);
}

/// Gives every lane whether the equation is singular, to within its eigenvalues' rounding.
template <concepts::Team Team, class Form>
SHOAL_DEVICE bool is_singular(const Team& team, Equation equation, const Form& a, const Form& b) {
  using T = typename Form::Scalar;
  using R = Real<T>;
  return any_block(team, a, [&](Span rows) {
    const Complex<R> x = a.eigenvalue(rows);
    const R x_error = 4 * a.rounding(rows) + Limits<R>::epsilon * abs_max(x);
    bool found = false;
    for_steps(team, 0, b.blocks, [&](int block) {
      const Span cols = b.span(block);
      Complex<R> y = b.eigenvalue(cols);
      // Of a real form's pair, the conjugate comes nearer to cancelling x.
      if (equation != Equation::sylvester || !is_complex_v<T>) y = conj(y);
      const R y_error = 4 * b.rounding(cols) + Limits<R>::epsilon * abs_max(y);
      found |= equation == Equation::discrete
                   ? abs_max(x * y - unit_of(a)) <= x_error * abs_max(y) + y_error * abs_max(x)
                   : abs_max(x + y) <= x_error + y_error;
    });
    return found;
  });
}

/// Overwrites C, in `y`, with the solution. The discrete equation keeps Y R^H in `spare`, of the
/// same shape. The caller syncs before; it syncs after.
template <concepts::Team Team, class Form, class View>
SHOAL_DEVICE void solve_triangular_equation(const Team& team, Equation equation, const Form& a,
                                            const Form& b, const View& y, const View& spare) {
  using T = typename Form::Scalar;
  const bool adjoint = equation != Equation::sylvester;
  const bool discrete = equation == Equation::discrete;
  const auto right = [&](int k, int j) {
    const T entry = b.t(adjoint ? j : k, adjoint ? k : j);
    return adjoint ? conj(entry) : entry;
  };
  // A thread block has lanes to spare, and they shorten the chains of loads.
  const auto sharers = [&] {
    if constexpr (Team::kind == TeamKind::block) {
      return team.split(4);
    } else {
      return LaneTeam{};
    }
  }();
  const View below = discrete ? spare : y;
  for_steps(team, 0, a.blocks + b.blocks - 1, [&](int step) {
    const int end = smaller(step + 1, a.blocks);
    SHOAL_UNROLL(1)
    for (int first = larger(step - b.blocks + 1, 0); first < end;
         first += team.size() / sharers.size()) {
      const int own = first + team.rank() / sharers.size();
      const int up = smaller(own, end - 1);
      const Span rows = a.span(a.blocks - 1 - up);
      const Span cols = b.span(adjoint ? b.blocks - 1 - (step - up) : step - up);
      Block<T> beside{};
      Block<T> c{};
      if (own < end) {
        beside.add_products(1, y, right, rows, cols, (adjoint ? cols.last + 1 : 0) + sharers.rank(),
                            adjoint ? b.n : cols.first, sharers.size());
        c.add_products(discrete ? 1 : -1, a.t, below, rows, cols, rows.last + 1 + sharers.rank(),
                       a.n, sharers.size());
      }
      beside.add_up(sharers);
      c.add_up(sharers);
      if (own >= end || sharers.rank() != 0) continue;

      const auto s = Block<T>::on_diagonal(a.t, rows);
      const auto r = Block<T>::on_diagonal(right, cols);
      Block<T>::each([&](int i, int j) { c.at[i][j] = c.at[i][j] + y(rows.at(i), cols.at(j)); });
      if (discrete) {
        c.add_product(s, beside);
      } else {
        Block<T>::each([&](int i, int j) { c.at[i][j] = c.at[i][j] - beside.at[i][j]; });
      }
      const Block<T> x = solve_block(s, r, c, discrete, discrete ? unit_of(a) : 1);
      x.store(y, rows, cols);
      if (discrete) {
        beside.add_product(x, r);
        beside.store(spare, rows, cols);
      }
    }
    team.sync();
  });
}

}  // namespace shoal::functions
