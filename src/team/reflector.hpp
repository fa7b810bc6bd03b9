// Householder reflectors I - tau v v^H in LAPACK's convention (larfg): v starts with a 1 that is
// not stored, and the adjoint takes x to a real multiple of the first unit vector.
#pragma once

#include "team/norms.hpp"

namespace shoal {

/// A reflector on the indices [first, end). v[i] is its entry for each i in (first, end).
template <class T>
struct Reflector {
  const T* v;
  int first;
  int end;
  T tau;

  [[nodiscard]] SHOAL_DEVICE Reflector adjoint() const { return {v, first, end, conj(tau)}; }
};

template <class T>
struct ReflectorScalars {
  T tau;
  T over_pivot;  ///< 1 / (alpha - beta), which scales x to v
};

/// For an x whose first entry is `alpha`, and beta = -sign(re alpha) norm(x), a normal number.
template <class T>
SHOAL_DEVICE ReflectorScalars<T> reflector_scalars(T alpha, Real<T> beta) {
  const Real<T> over_beta = reciprocal_of_normal(beta);
  const T tau = (T{beta} - alpha) * over_beta;
  // 1 / (alpha - beta), by way of tau, whose modulus is between 1 and 2.
  return {tau, conj(tau) * (-over_beta * reciprocal_of_normal(abs_squared(tau)))};
}

template <class T>
struct FoundReflector {
  T tau;  ///< zero if there is nothing to do
  T over_pivot;
  Real<T> scale;
  Real<T> beta;  ///< H^H x = beta e1

  /// The entry of v that corresponds to an entry of x.
  [[nodiscard]] SHOAL_DEVICE T entry(T x) const { return (x * scale) * over_pivot; }
};

/// The scalars of larfg, with its rescaling, for an x whose first entry is `alpha`. Over the other
/// entries, `tail_square(scale)` gives the sum of |scale x_i|^2, and `tail_peak()` the largest
/// max(|re|, |im|).
template <class T, class TailSquare, class TailPeak>
SHOAL_DEVICE FoundReflector<T> find_reflector(T alpha, const TailSquare& tail_square,
                                              const TailPeak& tail_peak) {
  using R = Real<T>;
  R tail = tail_square(R{1});
  R scale = 1;
  R unscale = 1;
  bool needed = true;
  if (!is_safe_square(tail) || !is_safe_square(tail + abs_squared(alpha))) {
    const R peak = tail_peak();
    needed = peak != 0 || imag(alpha) != 0;
    if (needed) {
      const int exponent = exponent_of(larger(peak, abs_max(alpha)));
      scale = power_of_two<R>(-exponent);
      unscale = power_of_two<R>(exponent);
      alpha = alpha * scale;
      tail = tail_square(scale);
    }
  }
  const R length =
      needed ? -std::copysign(sqrt_of_normal(tail + abs_squared(alpha)), real(alpha)) : real(alpha);
  const ReflectorScalars<T> found =
      needed ? reflector_scalars(alpha, length) : ReflectorScalars<T>{0, 0};
  return {found.tau, found.over_pivot, scale, length * unscale};
}

/// larfg: overwrites x[first] with beta and x(first, end) with v, and gives every lane tau. If that
/// is zero, x is unchanged. The caller syncs before, and again before another lane reads x[first].
template <concepts::Team Team, class T>
SHOAL_DEVICE T make_reflector(const Team& team, T* x, int first, int end) {
  const auto entry = [&](int i) { return x[i]; };
  const FoundReflector<T> found = find_reflector(
      x[first], [&](Real<T> scale) { return sum_of_squares(team, first + 1, end, entry, scale); },
      [&] { return peak_of(team, first + 1, end, entry); });
  if (found.tau == T{0}) return found.tau;
  for_lanes(team, first + 1, end, [&](int i) { x[i] = found.entry(x[i]); });
  team.sync();
  if (team.rank() == 0) x[first] = T{found.beta};
  return found.tau;
}

/// A := A H on rows [0, rows) of `a`, a lane to a row (larf). The caller syncs before and after.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reflect_rows(const Team& team, const View& a, int rows, const Reflector<T>& h) {
  constexpr int depth = deep_depth<Team>;
  for_lanes(team, 0, rows, [&](int i) {
    const auto load = [&](int j) { return Pair<T>{a(i, j), h.v[j]}; };
    const T head = a(i, h.first);
    T sum = head;
    pipelined<Team, depth>(h.first + 1, h.end, 1, load, [&](int, const Pair<T>& x) {
      sum = multiply_add(x.first, x.second, sum);
    });
    const T weight = -(sum * h.tau);
    a(i, h.first) = head + weight;
    pipelined<Team, depth>(h.first + 1, h.end, 1, load, [&](int j, const Pair<T>& x) {
      a(i, j) = multiply_add(weight, conj(x.second), x.first);
    });
  });
}

/// column := H column, split among `sharers`. Unless `active`, they only join in the reduction.
template <int Depth, concepts::Team Team, class T>
SHOAL_DEVICE void reflect_column(const Team& sharers, T* column, bool active,
                                 const Reflector<T>& h) {
  const auto load = [&](int i) { return Pair<T>{column[i], h.v[i]}; };
  const bool has_head = active && sharers.rank() == 0;
  const int begin = h.first + (sharers.rank() == 0 ? sharers.size() : sharers.rank());
  const int end = active ? h.end : 0;
  const T head = has_head ? column[h.first] : T{0};
  T sum = head;
  pipelined<Team, Depth>(begin, end, sharers.size(), load, [&](int, const Pair<T>& x) {
    sum = multiply_add(conj(x.second), x.first, sum);
  });
  const T weight = -(h.tau * scalar_sum(sharers, sum));
  if (has_head) column[h.first] = head + weight;
  pipelined<Team, Depth>(begin, end, sharers.size(), load, [&](int i, const Pair<T>& x) {
    column[i] = multiply_add(weight, x.second, x.first);
  });
}

/// A := H A on columns [begin, end) of `a` (larf). The caller syncs before and after.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reflect_columns(const Team& team, const View& a, int begin, int end,
                                  const Reflector<T>& h) {
  constexpr int depth = deep_depth<Team>;
  if constexpr (View::memory == Memory::device && Team::kind == TeamKind::block) {
    // Several lanes to a column, so that their accesses to global memory coalesce.
    constexpr int sharing = sizeof(T) > 8 ? 4 : 8;
    SHOAL_UNROLL(1)
    for (int base = begin; base < end; base += team.size() / sharing) {
      const int j = base + team.rank() / sharing;
      reflect_column<depth>(team.split(sharing), a.column(smaller(j, end - 1)), j < end, h);
    }
  } else {
    for_lanes(team, begin, end,
              [&](int j) { reflect_column<depth>(Solo<Team>{}, a.column(j), true, h); });
  }
}

}  // namespace shoal
