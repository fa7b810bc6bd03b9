// Householder reflectors I - tau v v^H in LAPACK's convention (larfg): v starts with a 1 that is
// not stored, and the adjoint takes x to a real multiple of the first unit vector.
#pragma once

#include "linalg/blocks/norms.hpp"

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
  T over_pivot;  ///< takes x to v
};

/// For an x that starts with `alpha`, and whose norm, with the other sign, is `beta`.
template <class T>
SHOAL_DEVICE ReflectorScalars<T> reflector_scalars(T alpha, Real<T> beta) {
  const Real<T> over_beta = reciprocal_of_normal(beta);
  const T tau = (T{beta} - alpha) * over_beta;
  // 1 / (alpha - beta), by way of tau, whose modulus is between 1 and 2.
  return {tau, conj(tau) * (-over_beta * reciprocal_of_normal(abs_squared(tau)))};
}

/// Overwrites x[first, end) with what the reflector leaves of x and with v, and returns tau, which
/// is zero if there was nothing to do. The caller syncs before another lane reads x[first].
template <class Team, class T>
SHOAL_DEVICE T make_reflector(const Team& team, T* x, int first, int end) {
  using R = Real<T>;
  const auto entry = [&](int i) { return x[i]; };
  T alpha = x[first];
  R tail = sum_of_squares(team, first + 1, end, entry, R{1});
  int size = 0;
  if (!is_safe_square(tail) || !is_safe_square(tail + abs_squared(alpha))) {
    const R peak = peak_of(team, first + 1, end, entry);
    if (peak == 0 && imag(alpha) == 0) return T{0};
    size = exponent_of(larger(peak, abs_max(alpha)));
    alpha = alpha * power_of_two<R>(-size);
    tail = sum_of_squares(team, first + 1, end, entry, power_of_two<R>(-size));
  }

  const R beta = -std::copysign(std::sqrt(tail + abs_squared(alpha)), real(alpha));
  const ReflectorScalars<T> found = reflector_scalars(alpha, beta);
  const R scale = power_of_two<R>(-size);
  for_lanes(team, first + 1, end, [&](int i) { x[i] = (x[i] * scale) * found.over_pivot; });
  team.sync();
  if (team.rank() == 0) x[first] = T{beta * power_of_two<R>(size)};
  return found.tau;
}

/// Rows [0, rows) of `a`, times the reflector.
template <class Team, class View, class T>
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

/// The reflector times one column, which `sharers` split between them.
template <int Depth, class Team, class T>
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

/// The reflector times columns [begin, end) of `a`.
template <class Team, class View, class T>
SHOAL_DEVICE void reflect_columns(const Team& team, const View& a, int begin, int end,
                                  const Reflector<T>& h) {
  constexpr int depth = deep_depth<Team>;
  if constexpr (View::memory == Memory::device && Team::kind == TeamKind::block) {
    // Several lanes to a column, so that they read whole sectors of device memory.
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
