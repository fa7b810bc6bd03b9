// The exponential in twice the precision, for the rare matrix whose squarings cancel. Each number
// is a sum of two, and a dot product keeps its rounding errors (Ogita, Rump and Oishi, 2005).
#pragma once

#include "team/workers.hpp"

namespace shoal::functions {

template <class V>
struct DoubleWord {
  V high;
  V low;

  SHOAL_DEVICE void add_product(DoubleWord a, DoubleWord b) {
    using R = Real<ValueOf<V>>;
    unrolled<parts_in<V> * parts_in<V>>([&](int both) {
      const int p = both / parts_in<V>;
      const int q = both % parts_in<V>;
      if ((p & q & tangent_part<V>) != 0) return;
      const R sign = (p & q) != 0 ? -1 : 1;
      const R x = sign * part(a.high, p);
      const R y = part(b.high, q);
      // Unlike x * y, this cannot be fused with the sum below.
      const R product = std::fma(x, y, R{0});
      const R rest = std::fma(x, y, -product) + (x * part(b.low, q) + sign * part(a.low, p) * y);
      part(low, p ^ q) += add_exactly(part(high, p ^ q), product) + rest;
    });
  }

  /// Makes `high` the sum, rounded.
  SHOAL_DEVICE void normalize() {
    unrolled<parts_in<V>>([&](int p) { part(low, p) = add_exactly(part(high, p), part(low, p)); });
  }

 private:
  /// Adds to `sum`, and returns the rounding error.
  template <class R>
  static SHOAL_DEVICE R add_exactly(R& sum, R term) {
    const R before = sum;
    sum += term;
    const R added = sum - before;
    return (before - (sum - added)) + (term - added);
  }
};

/// The norm of the matrix that `exponentiate_precisely` takes is at most 2 to minus this.
inline constexpr int precise_smallness = 3;

/// Leaves exp(2^squarings B) in slot 0 of five n x n slots, where `entry(i, j)` gives B.
template <class V, class Workers, class Slot, class Entry>
SHOAL_DEVICE void exponentiate_precisely(Workers& workers, int n, const Slot& slot, int squarings,
                                         const Entry& entry) {
  using T = ValueOf<V>;
  using R = Real<T>;
  using Word = DoubleWord<V>;
  // Horner's rule and then the squarings go to and fro between slots 0 and 1 and slots 2 and 3. The
  // degree makes their number even. Rounding a coefficient changes B only by a function of B.
  const int degree = (Limits<R>::single ? 8 : 12) + squarings % 2;
  double coefficient = 1;
  for_steps(LaneTeam{}, 2, degree + 1, [&](int k) { coefficient /= k; });
  const auto diagonal = [&](int i, int j) {
    return V{T{static_cast<R>(i == j ? coefficient : 0)}};
  };
  update<1>(workers, n, n, false, entry, [&](int i, int j, V value) {
    slot(4)(i, j) = value;
    slot(0)(i, j) = diagonal(i, j);
    slot(1)(i, j) = V{T{0}};
  });
  for_steps(LaneTeam{}, 0, degree + squarings, [&](int step) {
    const int from = step % 2 * 2;
    const bool squares = step >= degree;
    coefficient =
        step + 2 >= degree ? static_cast<double>(!squares) : coefficient * (degree - step);
    const auto word = [&](int i, int j) { return Word{slot(from)(i, j), slot(from + 1)(i, j)}; };
    const auto dot = [&](int i, int j) {
      Word sum{diagonal(i, j), V{T{0}}};
      for_steps(LaneTeam{}, 0, n, [&](int k) {
        sum.add_product(squares ? word(i, k) : Word{slot(4)(i, k), V{T{0}}}, word(k, j));
      });
      sum.normalize();
      return sum;
    };
    update<1>(workers, n, n, false, dot, [&](int i, int j, const Word& sum) {
      slot(2 - from)(i, j) = sum.high;
      slot(3 - from)(i, j) = sum.low;
    });
  });
}

}  // namespace shoal::functions
