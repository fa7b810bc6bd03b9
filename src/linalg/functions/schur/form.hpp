// A Schur form A = 2^exponent Z T Z^H as its diagonal blocks. A real T has a 2x2 block, with equal
// diagonal entries, for each pair of complex eigenvalues.
#pragma once

#include "team/norms.hpp"
#include "team/workers.hpp"

namespace shoal::functions {

/// The rows or the columns of a diagonal block.
struct Span {
  int first;
  int last;

  [[nodiscard]] SHOAL_DEVICE bool is_pair() const { return last > first; }
  [[nodiscard]] SHOAL_DEVICE int at(int k) const { return k == 0 ? first : last; }
};

/// |x|, with no overflow or underflow on the way.
template <class R>
SHOAL_DEVICE R modulus(Complex<R> x) {
  const int size = exponent_of(abs_max(x));
  return std::sqrt(abs_squared(x * power_of_two<R>(-size))) * power_of_two<R>(size);
}

template <class T, Memory Where>
struct SchurForm {
  using Scalar = T;
  using R = Real<T>;

  HessenbergView<T, Where> t;
  MatrixView<T, Where> z;
  int n;
  int exponent;
  int* starts;          ///< of the blocks of a real T, and then n
  std::uint8_t* marks;  ///< after `survey`, whether each eigenvalue is an entry of A, and so exact
  int blocks = 0;
  R peak = 0;  ///< T's largest real or imaginary part

  [[nodiscard]] SHOAL_DEVICE Span span(int block) const {
    if constexpr (is_complex_v<T>) {
      return {block, block};
    } else {
      return {starts[block], starts[block + 1] - 1};
    }
  }

  /// Of a pair, the one in the upper half-plane.
  [[nodiscard]] SHOAL_DEVICE Complex<R> eigenvalue(Span at) const {
    if constexpr (is_complex_v<T>) {
      return t(at.first, at.first);
    } else {
      if (!at.is_pair()) return {t(at.first, at.first)};
      return {t(at.first, at.first), std::sqrt(std::fabs(t(at.first, at.last))) *
                                         std::sqrt(std::fabs(t(at.last, at.first)))};
    }
  }

  /// About how far rounding has moved a well-conditioned eigenvalue.
  [[nodiscard]] SHOAL_DEVICE R rounding(Span at) const {
    return marks[at.first] != 0 && marks[at.last] != 0 ? 0 : Limits<R>::epsilon * peak;
  }
};

/// Calls `body(i, j)` for each entry of an n x n upper Hessenberg matrix. Does not sync.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void for_hessenberg(const Team& team, int n, const Body& body) {
  for_lanes(team, 0, n,
            [&](int i) { for_steps(team, larger(i - 1, 0), n, [&](int j) { body(i, j); }); });
}

/// Sets the form's `blocks`, `starts`, `marks` and `peak`. The caller syncs before; it syncs after.
template <concepts::Team Team, class Form>
SHOAL_DEVICE void survey(const Team& team, Form& form) {
  using T = typename Form::Scalar;
  const int n = form.n;
  Real<T> peak = 0;
  for_hessenberg(team, n, [&](int i, int j) { peak = larger(peak, abs_max(form.t(i, j))); });
  for_lanes(team, 0, n, [&](int j) {
    int entries = 0;
    SHOAL_UNROLL(4)
    for (int i = 0; i < n; ++i) entries += form.z(i, j) == T{0} ? 0 : 1;
    form.marks[j] = entries == 1 ? 1 : 0;
  });
  form.blocks = n;
  if constexpr (!is_complex_v<T>) {
    int blocks = 0;
    if (team.rank() == 0) {
      for_steps(team, 0, n + 1, [&](int i) {
        if (i == 0 || i == n || form.t(i, i - 1) == 0) form.starts[blocks++] = i;
      });
    }
    form.blocks = team_max(team, blocks) - 1;
  }
  team.sync();
  form.peak = team_max(team, peak);
}

/// Scales T so that the form has another `exponent`. Syncs before and after, unless it has that.
template <concepts::Team Team, class Form>
SHOAL_DEVICE void set_exponent(const Team& team, Form& form, int exponent) {
  const int change = form.exponent - exponent;
  if (change == 0) return;
  team.sync();
  for_hessenberg(team, form.n,
                 [&](int i, int j) { form.t(i, j) = times_power_of_two(form.t(i, j), change); });
  team.sync();
  form.peak = times_power_of_two(form.peak, change);
  form.exponent = exponent;
}

/// Gives every lane whether `test(span)` holds for any block.
template <concepts::Team Team, class Form, class Test>
SHOAL_DEVICE bool any_block(const Team& team, const Form& form, const Test& test) {
  bool found = false;
  for_lanes(team, 0, form.blocks, [&](int block) { found |= test(form.span(block)); });
  return team_any(team, found);
}

}  // namespace shoal::functions
