// Arithmetic on the blocks of a Schur form, in one lane's registers. A real block is always held as
// 2x2, with a single row or column repeated, so that the lanes of a warp do not diverge.
#pragma once

#include "linalg/functions/schur/form.hpp"
#include "team/divisor.hpp"

namespace shoal::functions {

template <class T>
struct Block {
  static constexpr int order = is_complex_v<T> ? 1 : 2;

  T at[order][order];

  template <class Body>
  static SHOAL_DEVICE void each(const Body& body) {
    unrolled<order * order>([&](int k) { body(k % order, k / order); });
  }

  template <class Entry>
  static SHOAL_DEVICE Block of(const Entry& entry, Span rows, Span cols) {
    Block block;
    each([&](int i, int j) { block.at[i][j] = entry(rows.at(i), cols.at(j)); });
    return block;
  }

  /// A 1x1 block on the diagonal becomes that multiple of the identity.
  template <class Entry>
  static SHOAL_DEVICE Block on_diagonal(const Entry& entry, Span span) {
    Block block = of(entry, span, span);
    if constexpr (order > 1) {
      if (!span.is_pair()) block.at[0][1] = block.at[1][0] = 0;
    }
    return block;
  }

  template <class View>
  SHOAL_DEVICE void store(const View& view, Span rows, Span cols) const {
    each([&](int i, int j) { view(rows.at(i), cols.at(j)) = at[i][j]; });
  }

  /// Adds `sign` times the sum of a(rows, k) b(k, cols) over every `step`-th k in [begin, end).
  template <class A, class B>
  SHOAL_DEVICE void add_products(Real<T> sign, const A& a, const B& b, Span rows, Span cols,
                                 int begin, int end, int step = 1) {
    Block sum{};
    SHOAL_UNROLL(4)
    for (int k = begin; k < end; k += step) {
      each([&](int i, int j) {
        sum.at[i][j] = multiply_add(T{a(rows.at(i), k)}, T{b(k, cols.at(j))}, sum.at[i][j]);
      });
    }
    each([&](int i, int j) { at[i][j] = multiply_add(sign, sum.at[i][j], at[i][j]); });
  }

  /// Gives every lane the sum of the team's blocks.
  template <concepts::Team Team>
  SHOAL_DEVICE void add_up(const Team& team) {
    each([&](int i, int j) { at[i][j] = scalar_sum(team, at[i][j]); });
  }

  SHOAL_DEVICE void add_product(const Block& a, const Block& b) {
    each([&](int i, int j) {
      unrolled<order>([&](int k) { at[i][j] = multiply_add(a.at[i][k], b.at[k][j], at[i][j]); });
    });
  }
};

/// Solves a x + x b = c, or if `discrete` unit x - a x b = c, by elimination with partial pivoting
/// on the Kronecker form. A pivot that would underflow is raised, so a zero c always gives a zero
/// x.
template <class T>
SHOAL_DEVICE Block<T> solve_block(const Block<T>& a, const Block<T>& b, const Block<T>& c,
                                  bool discrete = false, Real<T> unit = 1) {
  using R = Real<T>;
  constexpr int order = Block<T>::order;
  constexpr int size = order * order;
  T system[size][size + 1];
  Block<T>::each([&](int i, int j) {
    Block<T>::each([&](int k, int l) {
      const T sum = (l == j ? a.at[i][k] : T{0}) + (k == i ? b.at[l][j] : T{0});
      const T identity{k == i && l == j ? unit : 0};
      system[i + order * j][k + order * l] = discrete ? identity - a.at[i][k] * b.at[l][j] : sum;
    });
    system[i + order * j][size] = c.at[i][j];
  });

  const auto pivot_of = [&](int k) {
    return abs_max(system[k][k]) < Limits<R>::smallest ? T{Limits<R>::smallest} : system[k][k];
  };
  Block<T> x;
  if constexpr (is_complex_v<T>) {
    const Divisor<T> divisor(pivot_of(0));
    x.at[0][0] = system[0][1] * divisor.inverse * divisor.scale;
  } else {
    R inverse[size];
    unrolled<size>([&](int k) {
      unrolled<size>([&](int row) {
        const bool swaps = row > k && std::fabs(system[row][k]) > std::fabs(system[k][k]);
        unrolled<size + 1>([&](int col) {
          if (row <= k || col < k) return;
          const R upper = swaps ? system[row][col] : system[k][col];
          system[row][col] = swaps ? system[k][col] : system[row][col];
          system[k][col] = upper;
        });
      });
      inverse[k] = 1 / pivot_of(k);
      unrolled<size>([&](int row) {
        const R factor = system[row][k] * inverse[k];
        unrolled<size + 1>([&](int col) {
          if (row > k && col > k) system[row][col] -= factor * system[k][col];
        });
      });
    });
    unrolled<size>([&](int done) {
      const int k = size - 1 - done;
      const R entry = system[k][size] * inverse[k];
      x.at[k % order][k / order] = entry;
      unrolled<size>([&](int row) {
        if (row < k) system[row][size] -= system[row][k] * entry;
      });
    });
  }
  return x;
}

}  // namespace shoal::functions
