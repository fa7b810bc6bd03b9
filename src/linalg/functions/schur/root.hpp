// The principal square root of a Schur form, a superdiagonal of blocks at a time (Bjorck and
// Hammarling, 1983; Higham, 1987), and the domain that it shares with the logarithm.
#pragma once

#include "linalg/functions/schur/blocks.hpp"

namespace shoal::functions {

template <class R>
SHOAL_DEVICE Complex<R> principal_root(Complex<R> x) {
  const int half = exponent_of(abs_max(x)) / 2;
  x = x * power_of_two<R>(-2 * half);
  const R large = std::sqrt((std::fabs(x.re) + std::sqrt(abs_squared(x))) / 2);
  const R small = large == 0 ? 0 : x.im / (2 * large);
  const Complex<R> root = x.re >= 0 ? Complex<R>{large, small}
                                    : Complex<R>{std::fabs(small), std::copysign(large, x.im)};
  return root * power_of_two<R>(half);
}

/// Overwrites T with its root, which has the same blocks. The caller syncs before; it syncs after.
template <concepts::Team Team, class Form>
SHOAL_DEVICE void take_root(const Team& team, const Form& form) {
  using T = typename Form::Scalar;
  const auto& t = form.t;
  for_lanes(team, 0, form.blocks, [&](int block) {
    const Span at = form.span(block);
    const auto root = principal_root(form.eigenvalue(at));
    if constexpr (is_complex_v<T>) {
      t(at.first, at.first) = root;
    } else {
      if (at.is_pair()) {
        t(at.first, at.last) /= 2 * root.re;
        t(at.last, at.first) /= 2 * root.re;
      }
      t(at.first, at.first) = t(at.last, at.last) = root.re;
    }
  });
  team.sync();
  for_steps(team, 1, form.blocks, [&](int distance) {
    for_lanes(team, distance, form.blocks, [&](int block) {
      const Span rows = form.span(block - distance);
      const Span cols = form.span(block);
      auto c = Block<T>::of(t, rows, cols);
      c.add_products(-1, t, t, rows, cols, rows.last + 1, cols.first);
      solve_block(Block<T>::on_diagonal(t, rows), Block<T>::on_diagonal(t, cols), c)
          .store(t, rows, cols);
    });
    team.sync();
  });
}

/// How many times its `rounding` a zero eigenvalue may have been moved.
template <class R>
SHOAL_DEVICE R zero_tolerance(int n) {
  return 8 * std::sqrt(static_cast<R>(n));
}

template <class Form>
SHOAL_DEVICE bool is_rounded_zero(const Form& form, Span at) {
  return abs_max(form.eigenvalue(at)) <=
         zero_tolerance<typename Form::R>(form.n) * form.rounding(at);
}

/// Gives every lane whether an eigenvalue is zero, or is in the left half-plane only by rounding.
template <concepts::Team Team, class Form>
SHOAL_DEVICE bool is_singular_at_cut(const Team& team, const Form& form) {
  return any_block(team, form, [&](Span at) {
    return real(form.t(at.first, at.first)) <= 0 && is_rounded_zero(form, at);
  });
}

/// With the zero eigenvalues from row `first` on, sets their block of T to zero. Gives every lane
/// false if that is more than rounding: they have a Jordan block, and the matrix no primary root.
/// The caller syncs before; it syncs after.
template <concepts::Team Team, class Form>
SHOAL_DEVICE bool clear_null_space(const Team& team, const Form& form, int first) {
  using R = typename Form::R;
  R peak = 0;
  for_hessenberg(team, form.n - first, [&](int i, int j) {
    auto& entry = form.t(first + i, first + j);
    peak = larger(peak, abs_max(entry));
    entry = 0;
  });
  team.sync();
  return team_max(team, peak) <= 4 * zero_tolerance<R>(form.n) * Limits<R>::epsilon * form.peak;
}

/// Puts each eigenvalue that is on the negative axis, to within rounding, on its upper side: a
/// repeated one must not be split by the branch cut. Gives every lane false if there is any and the
/// form is real. The caller syncs before; it syncs after.
template <concepts::Team Team, class Form>
SHOAL_DEVICE bool settle_branch_cut(const Team& team, const Form& form) {
  using T = typename Form::Scalar;
  const bool touches = any_block(team, form, [&](Span at) {
    const auto value = form.eigenvalue(at);
    const bool on_cut = value.re < 0 && std::fabs(value.im) <= 8 * form.rounding(at);
    if (is_complex_v<T> && on_cut) form.t(at.first, at.first) = value.re;
    return on_cut;
  });
  team.sync();
  return is_complex_v<T> || !touches;
}

}  // namespace shoal::functions
