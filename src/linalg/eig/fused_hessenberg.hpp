// hessenberg.hpp's two routines for a thread block, with far less traffic: a warp holds whole
// columns in registers, `Rows` entries to a lane. So n is at most `Rows` times a warp's width.
#pragma once

#include "team/reflector.hpp"

namespace shoal::eig {

/// A column of n entries in a warp's registers, with zeros after them.
template <class T, int Rows>
struct HeldColumn {
  T at[Rows];

  /// Calls `body(i, entry)` for the lane's entries, those past the end too.
  template <concepts::Team Warp, class Body>
  SHOAL_DEVICE void for_each(const Warp& warp, const Body& body) {
    unrolled<Rows>([&](int u) { body(warp.rank() + u * warp.size(), at[u]); });
  }

  template <concepts::Team Warp>
  SHOAL_DEVICE void load(const Warp& warp, const T* from, int n) {
    for_each(warp, [&](int i, T& x) { x = i < n ? from[i] : T{0}; });
  }

  template <concepts::Team Warp>
  SHOAL_DEVICE void store(const Warp& warp, T* to, int n) {
    for_each(warp, [&](int i, T x) {
      if (i < n) to[i] = x;
    });
  }

  SHOAL_DEVICE void add(T factor, const HeldColumn& other) {
    unrolled<Rows>([&](int u) { at[u] = multiply_add(factor, other.at[u], at[u]); });
  }

  /// Multiplies it by I - tau v v^H.
  template <concepts::Team Warp>
  SHOAL_DEVICE void reflect(const Warp& warp, const HeldColumn& v, T tau) {
    T sum{0};
    unrolled<Rows>([&](int u) { sum = multiply_add(conj(v.at[u]), at[u], sum); });
    add(-(tau * scalar_sum(warp, sum)), v);
  }
};

/// The columns that a warp works on at once, to overlap their latencies, beside `others` that it
/// holds. Together they take 80 registers at most, unless one alone needs more.
template <class T, int Rows>
SHOAL_INLINE constexpr int columns_at_once(int others) {
  return larger(smaller(320 / static_cast<int>(Rows * sizeof(T)) - others, 4), 2);
}

/// As `reduce_to_hessenberg`, in one pass over the matrix for each reflector: it applies that one
/// from both sides, and multiplies by the next. `work` is on chip, with `entries` that are at least
/// `fused_reduction_entries`. What is left over holds the last columns of an `a` in device memory.
template <int Rows, concepts::Team Team, class T, Memory Where>
SHOAL_DEVICE void reduce_in_one_pass(const Team& team, const MatrixView<T, Where>& a, int n, T* tau,
                                     T* work, int entries) {
  using R = Real<T>;
  using Column = HeldColumn<T, Rows>;
  constexpr int count = columns_at_once<T, Rows>(3);
  const auto warp = team.warp();
  const int warps = team.size() / warp.size();
  const int own = team.rank() / warp.size();
  T* last_v = work;
  T* next_v = last_v + n;
  T* const product = next_v + n;  // tau A v
  T* const shares = product + n;  // each warp's part of A v
  const int first_near = Where == Memory::device ? larger(n - (entries / n - 3 - warps), 0) : n;
  T* const near = shares + warps * n;
  const auto column = [&](int j) {
    if constexpr (Where == Memory::device) {
      if (j >= first_near) return near + (j - first_near) * n;
    }
    return a.column(j);
  };

  for_lanes(team, 0, n, [&](int i) { last_v[i] = product[i] = T{0}; });
  SHOAL_UNROLL(1)
  for (int j = first_near + own; j < n; j += warps) {
    Column x;
    x.load(warp, a.column(j), n);
    x.store(warp, column(j), n);
  }
  team.sync();
  // Round k applies reflector k - 1, finishes column k, and makes reflector k.
  T last_tau{0};
  for_steps(team, 0, n, [&](int k) {
    Column v;
    Column y;
    v.load(warp, last_v, n);
    y.load(warp, product, n);
    if (own == 0) {
      Column x;
      x.load(warp, column(k), n);
      x.add(T{-1}, y);
      x.reflect(warp, v, conj(last_tau));
      T alpha{0};
      Column tail = x;
      tail.for_each(warp, [&](int i, T& entry) {
        if (i == k + 1) alpha = entry;
        if (i <= k + 1) entry = T{0};
      });
      const auto over_tail = [&](const auto& combine) {
        R result = 0;
        unrolled<Rows>([&](int u) { result = combine(result, tail.at[u]); });
        return result;
      };
      const FoundReflector<T> found = find_reflector(
          scalar_sum(warp, alpha),
          [&](R scale) {
            return team_sum(warp,
                            over_tail([&](R sum, T e) { return sum + abs_squared(e * scale); }));
          },
          [&] {
            return team_max(warp, over_tail([](R peak, T e) { return larger(peak, abs_max(e)); }));
          });
      x.for_each(warp, [&](int i, T entry) {
        const T of_v = found.entry(entry);
        if (i >= n) return;
        const T packed = i == k + 1 ? T{found.beta} : of_v;
        a(i, k) = i <= k ? entry : packed;
        next_v[i] = i <= k + 1 ? T{static_cast<R>(i == k + 1)} : of_v;
      });
      if (warp.rank() == 0 && k + 1 < n) tau[k] = found.tau;
    }
    team.sync();
    if (k + 1 == n) return;
    const T next_tau = tau[k];
    if (last_tau == T{0} && next_tau == T{0}) {  // the product stays zero
      swap_values(last_v, next_v);
      return;
    }

    Column share{};
    SHOAL_UNROLL(1)
    for (int first = k + 1 + own; first < n; first += count * warps) {
      Column x[count];
      T* places[count];
      int numbers[count];
      // Where there are too few columns, the first is done again.
      unrolled<count>([&](int c) {
        numbers[c] = first + c * warps < n ? first + c * warps : first;
        places[c] = column(numbers[c]);
      });
      const auto for_rows = [&](const auto& body) {
        int left = n - warp.rank();
        forget(left);  // there are too few predicate registers to keep the masks
        unrolled<Rows>([&](int u) {
          const int i = warp.rank() + u * warp.size();
          unrolled<count>([&](int c) { body(u * warp.size() < left, x[c].at[u], places[c] + i); });
        });
      };
      for_rows([](bool exists, T& entry, const T* place) { entry = exists ? *place : T{0}; });
      unrolled<count>([&](int c) {
        x[c].add(-conj(last_v[numbers[c]]), y);
        x[c].reflect(warp, v, conj(last_tau));
        const T factor = next_v[numbers[c]];
        share.add(c == 0 || numbers[c] != first ? factor : T{0}, x[c]);
      });
      for_rows([](bool exists, T entry, T* place) {
        if (exists) *place = entry;
      });
    }
    share.store(warp, shares + own * n, n);
    team.sync();
    for_lanes(team, 0, n, [&](int i) {
      T sum{0};
      SHOAL_UNROLL(8)
      for (int w = 0; w < warps; ++w) sum = sum + shares[w * n + i];
      product[i] = sum * next_tau;
    });
    last_tau = next_tau;
    swap_values(last_v, next_v);
    team.sync();
  });
}

/// As `form_hessenberg_q`. A warp applies all the reflectors to a few columns of the identity.
template <int Rows, concepts::Team Team, class T, Memory Where>
SHOAL_DEVICE void form_q_in_registers(const Team& team, const MatrixView<T, Where>& a, int n,
                                      const T* tau) {
  using Column = HeldColumn<T, Rows>;
  constexpr int count = columns_at_once<T, Rows>(1);
  const auto warp = team.warp();
  const auto unit = [](bool is_one) { return T{static_cast<Real<T>>(is_one)}; };
  team.sync();
  // Backwards, columns of Q take the place of reflectors that no earlier column needs.
  SHOAL_UNROLL(1)
  for (int end = n; end > 0; end -= count * (team.size() / warp.size())) {
    const int last = end - 1 - count * (team.rank() / warp.size());
    Column q[count];
    unrolled<count>(
        [&](int c) { q[c].for_each(warp, [&](int i, T& x) { x = unit(i == last - c); }); });
    SHOAL_UNROLL(1)
    for (int k = last - 1; k >= 0; --k) {
      if (tau[k] == T{0}) continue;
      Column v;
      v.for_each(warp, [&](int i, T& x) { x = i > k + 1 && i < n ? a(i, k) : unit(i == k + 1); });
      unrolled<count>([&](int c) { q[c].reflect(warp, v, tau[k]); });
    }
    team.sync();
    unrolled<count>(
        [&](int c) { q[c].store(warp, a.column(larger(last - c, 0)), last >= c ? n : 0); });
  }
  team.sync();
}

}  // namespace shoal::eig
