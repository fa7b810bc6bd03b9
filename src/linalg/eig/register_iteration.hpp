// The QR iteration of iteration.hpp for a matrix in one lane's registers. Every index must be a
// constant, so the end of the block is unrolled, its start is a predicate, and there is no log.
#pragma once

#include "linalg/eig/iteration.hpp"

namespace shoal::eig {

/// Calls `apply` on the entries `line(first)` and on, as an array.
template <class T, int Size, class Line, class Apply>
SHOAL_DEVICE void transform_line(int first, const Line& line, const Apply& apply) {
  T entries[Size];
  unrolled<Size>([&](int c) { entries[c] = line(first + c); });
  apply(entries);
  unrolled<Size>([&](int c) { line(first + c) = entries[c]; });
}

/// Step K, on `Size` rows, of a sweep that ends at row Hi. It moves the bulge's column `x` on.
template <int Hi, int K, int Size, int N, class View, class T, int Order>
SHOAL_DEVICE void step_in_registers(const RegisterTeam<N>& team, const View& h, const View& z,
                                    bool accumulate, bool is_first, T (&x)[Order]) {
  T column[Size];
  unrolled<Size>([&](int r) { column[r] = x[r]; });
  BulgeStep<T> g;
  const Real<T> beta = make_step(g, column);
  if constexpr (K > 0) h(K, K - 1) = T{is_first ? 0 : beta};

  for_steps(team, K, N, [&](int j) {
    transform_line<T, Size>(
        K, [&](int i) -> T& { return h(i, j); }, [&](auto& line) { g.from_left(line); });
  });
  const auto from_right = [&](const View& m, int rows) {
    for_steps(team, 0, rows, [&](int i) {
      transform_line<T, Size>(
          K, [&](int j) -> T& { return m(i, j); }, [&](auto& line) { g.from_right(line); });
    });
  };
  from_right(h, K + Size);
  if (accumulate) from_right(z, N);
  if constexpr (K + Order <= Hi) {
    T row[Order];
    g.spill(real(h(K + Order, K + Order - 1)), row);
    unrolled<Order>([&](int c) { h(K + Order, K + c) = row[c]; });
  }
  for_steps(team, K + 1, smaller(K + Order, Hi) + 1, [&](int i) {
    x[i - K - 1] = h(i, K);
    if (i > K + 1) h(i, K) = T{0};
  });
}

/// Steps K and on of a sweep over rows lo to Hi.
template <int Hi, int K, int N, class View, class T, int Order>
SHOAL_DEVICE void chase_in_registers(const RegisterTeam<N>& team, const View& h, const View& z,
                                     bool accumulate, int lo, T (&x)[Order]) {
  constexpr int size = smaller(Order, Hi - K + 1);
  if (K >= lo) step_in_registers<Hi, K, size>(team, h, z, accumulate, K == lo, x);
  if constexpr (size == Order) chase_in_registers<Hi, K + 1>(team, h, z, accumulate, lo, x);
}

/// Iterates until rows Hi and above have converged.
template <int Hi, int N, class View>
SHOAL_DEVICE bool iterate_in_registers(const RegisterTeam<N>& team, const View& h, const View& z,
                                       bool accumulate, int sweeps_left) {
  using T = typename View::Scalar;
  constexpr int order = BulgeStep<T>::order;
  if constexpr (Hi + 1 < order) {
    return sweeps_left >= 0;
  } else {
    int lo = 0;
    SHOAL_UNROLL(1)
    for (int stalled = 0;; ++stalled) {
      const auto floor = deflation_floor(team, h, lo, Hi, stalled);
      for_steps(team, 1, Hi + 1, [&](int k) { lo = is_negligible(h, k, Hi, floor) ? k : lo; });
      for_steps(team, 1, Hi + 1,
                [&](int k) { h(k, k - 1) = k == lo ? T{0} : T{real(h(k, k - 1))}; });
      const int sweeps = static_cast<int>(Hi - lo + 1 >= order);
      sweeps_left -= sweeps;
      if (sweeps == 0 || sweeps_left < 0) break;

      const auto shift = wilkinson_shift(h, Hi);
      T x[order] = {};
      // The last call, with k == lo, wins. Testing for equality would let the compiler index by lo,
      // which would move the matrix out of registers.
      for_steps(team, 0, Hi - order + 2, [&](int k) {
        if (k <= lo)
          first_bulge_column(h, k, exceptional_shift_if_due(h, k, Hi, stalled, shift), x);
      });
      chase_in_registers<Hi, 0>(team, h, z, accumulate, lo, x);
    }
    forget(sweeps_left);
    return iterate_in_registers<Hi - 1>(team, h, z, accumulate, sweeps_left);
  }
}

/// As `iterate` in iteration.hpp, but it always updates all of H.
template <bool Chains = false, int N, class View>
SHOAL_DEVICE bool iterate(const RegisterTeam<N>& team, const View& h, const View& z,
                          const IterationSettings& settings, std::byte* /*log_memory*/) {
  for_steps(team, 2, N, [&](int i) { for_steps(team, 0, i - 1, [&](int j) { h(i, j) = 0; }); });
  return iterate_in_registers<N - 1>(team, h, z, settings.accumulate, settings.sweeps.most);
}

}  // namespace shoal::eig
