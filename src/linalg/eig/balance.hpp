// Balancing (gebal): a permutation that isolates eigenvalues, then a diagonal similarity that makes
// the norms of each row and its column about equal. The norms include the diagonal, after James,
// Langou and Lowery (2014), which keeps balancing from harming nearly triangular matrices.
#pragma once

#include <cstdint>

#include "team/norms.hpp"
#include "team/scaling.hpp"

namespace shoal::eig {

struct Balance {
  /// The indices [begin, end) are the part that no permutation makes triangular.
  int begin;
  int end;
  /// Outside that part, the index that i was swapped with. Inside, the exponent of its scale
  /// factor. An order is at most 2^16, so both fit.
  std::uint16_t* record;
  bool scaled = false;

  [[nodiscard]] SHOAL_DEVICE int exponent(int i) const {
    return static_cast<std::int16_t>(record[i]);
  }
};

/// Swaps rows i and k and columns i and k. Syncs after each.
template <concepts::Team Team, class View>
SHOAL_DEVICE void swap_indices(const Team& team, const View& a, int n, int i, int k) {
  for_lanes(team, 0, n, [&](int r) { swap_values(a(r, i), a(r, k)); });
  team.sync();
  for_lanes(team, 0, n, [&](int c) { swap_values(a(i, c), a(k, c)); });
  team.sync();
}

/// Moves rows (or columns) with nothing off the diagonal to the bottom (or left) of the unreduced
/// part, for as long as there are any.
template <concepts::Team Team, class View>
SHOAL_DEVICE void isolate(const Team& team, const View& a, int n, bool rows, Balance& balance) {
  using T = typename View::Scalar;
  const auto couples = [&](int line, int other) {
    return line != other && !(a(rows ? line : other, rows ? other : line) == T{0});
  };
  // Until an index is isolated, its record counts its line's nonzeros.
  std::uint16_t* count = balance.record;
  for_lanes(team, balance.begin, balance.end, [&](int line) {
    int nonzeros = 0;
    SHOAL_UNROLL(1)
    for (int k = balance.begin; k < balance.end; ++k) nonzeros += couples(line, k);
    count[line] = nonzeros;
  });
  team.sync();

  while (balance.end - balance.begin > 1) {
    // The line nearest to where it is going, so that a triangular matrix stays as it is.
    int nearness = -1;
    for_lanes(team, balance.begin, balance.end, [&](int line) {
      if (count[line] == 0) nearness = larger(nearness, rows ? line : n - line);
    });
    nearness = team_max(team, nearness);
    if (nearness < 0) break;
    const int line = rows ? nearness : n - nearness;
    const int place = rows ? --balance.end : balance.begin++;
    team.sync();
    if (team.rank() == 0) {
      count[line] = count[place];
      balance.record[place] = line;
    }
    swap_indices(team, a, n, line, place);
    for_lanes(team, balance.begin, balance.end, [&](int k) { count[k] -= couples(k, place); });
    team.sync();
  }
  team.sync();
}

/// The exponent e for which column * 2^e and row / 2^e are within a factor of 2, or 0 if that
/// gains less than 5%.
template <class R>
SHOAL_DEVICE int balancing_exponent(R column, R row) {
  if (column < Limits<R>::smallest || row < Limits<R>::smallest) return 0;
  int exponent = (exponent_of(row) - exponent_of(column)) / 2;
  const auto new_column = [&] { return column * power_of_two<R>(exponent); };
  const auto new_row = [&] { return row * power_of_two<R>(-exponent); };
  if (2 * new_column() < new_row()) {
    ++exponent;
  } else if (new_column() >= 2 * new_row()) {
    --exponent;
  }
  return new_column() + new_row() < static_cast<R>(0.95) * (column + row) ? exponent : 0;
}

/// Scales row and column i towards equal norms. Returns whether it changed them, and syncs if so.
template <concepts::Team Team, class View>
SHOAL_DEVICE bool scale_row_and_column(const Team& team, const View& a, int n, int i,
                                       const Balance& balance) {
  using R = Real<typename View::Scalar>;
  const auto in_column = [&](int k) { return a(k, i); };
  const auto in_row = [&](int k) { return a(i, k); };
  R column = 0;
  R row = 0;
  for_lanes(team, balance.begin, balance.end, [&](int k) {
    column += abs_squared(in_column(k));
    row += abs_squared(in_row(k));
  });
  column = team_sum(team, column);
  row = team_sum(team, row);
  if (is_safe_square(column + row) && 4 * column > row && column < 4 * row) return false;

  const int wanted =
      balancing_exponent(norm_from_square(team, column, balance.begin, balance.end, in_column),
                         norm_from_square(team, row, balance.begin, balance.end, in_row));
  if (wanted == 0) return false;

  // Neither the line that grows nor an eigenvector scaled back may overflow.
  constexpr int widest = summable_exponent<R> - 3;
  const int sign = wanted > 0 ? 1 : -1;
  const int so_far = balance.exponent(i);
  const R peak = peak_of(team, 0, n, [&](int k) {
    const R of_column = abs_max(in_column(k));
    const R of_row = abs_max(in_row(k));
    return wanted > 0 ? of_column : of_row;
  });
  const int room = smaller(summable_exponent<R> - exponent_of(peak), widest - sign * so_far);
  if (room <= 0) return false;
  const int exponent = sign * smaller(sign * wanted, room);

  team.sync();
  for_lanes(team, 0, n, [&](int k) {
    if (k == i) {
      balance.record[i] = static_cast<std::uint16_t>(so_far + exponent);
    } else {
      a(k, i) = a(k, i) * power_of_two<R>(exponent);
      a(i, k) = a(i, k) * power_of_two<R>(-exponent);
    }
  });
  team.sync();
  return true;
}

/// Balances the n x n `a` in place: permutes if `permute`, and scales if `scale`. Every lane gets
/// the result, which points to `record`, of n entries. The caller syncs before; it syncs after any
/// change.
template <concepts::Team Team, class View>
SHOAL_DEVICE Balance balance_matrix(const Team& team, const View& a, int n, bool permute,
                                    bool scale, std::uint16_t* record) {
  Balance balance{0, n, record};
  if (permute) {
    with_free_indexing(team, a, [&](const auto& lanes, const View& matrix) {
      SHOAL_UNROLL(1)
      for (int pass = 0; pass < 2; ++pass) isolate(lanes, matrix, n, pass == 0, balance);
    });
  }
  if (!scale) return balance;

  for_lanes(team, balance.begin, balance.end, [&](int i) { record[i] = 0; });
  team.sync();
  // Each change shrinks the matrix's norm, so this ends, but a long cycle can take very long.
  const int max_sweeps = 64 + 8 * n;
  bool changed = true;
  SHOAL_UNROLL(1)
  for (int sweep = 0; changed && sweep < max_sweeps; ++sweep) {
    changed = false;
    for_steps(team, balance.begin, balance.end,
              [&](int i) { changed |= scale_row_and_column(team, a, n, i, balance); });
    balance.scaled |= changed;
  }
  team.sync();
  return balance;
}

/// log2 of the largest ratio between two scale factors, which bounds how much scaling back can
/// magnify a residual.
template <concepts::Team Team>
SHOAL_DEVICE int scale_spread(const Team& team, int n, const Balance& balance) {
  if (!balance.scaled) return 0;
  // Isolated indices have the exponent zero.
  int highest = balance.end - balance.begin < n ? 0 : balance.exponent(0);
  int lowest = highest;
  for_lanes(team, balance.begin, balance.end, [&](int i) {
    highest = larger(highest, balance.exponent(i));
    lowest = smaller(lowest, balance.exponent(i));
  });
  return team_max(team, highest) + team_max(team, -lowest);
}

/// Turns the balanced matrix's right (or left) vectors, the columns of the n x `cols` `v`, into the
/// original's (gebak). A lane takes whole columns. The caller syncs before and after.
template <concepts::Team Team, class View>
SHOAL_DEVICE void unbalance(const Team& team, const View& v, int n, int cols,
                            const Balance& balance, bool left) {
  using R = Real<typename View::Scalar>;
  if (balance.scaled) {
    for_lanes(team, 0, cols, [&](int j) {
      for_steps(team, balance.begin, balance.end, [&](int i) {
        v(i, j) = v(i, j) * power_of_two<R>(left ? -balance.exponent(i) : balance.exponent(i));
      });
    });
  }
  if (balance.end - balance.begin == n) return;
  with_free_indexing(team, v, [&](const auto& lanes, const View& matrix) {
    for_lanes(lanes, 0, cols, [&](int j) {
      const auto swap_back = [&](int i) {
        swap_values(matrix(i, j), matrix(balance.record[i], j));
      };
      for_steps(lanes, 0, balance.begin, [&](int done) { swap_back(balance.begin - 1 - done); });
      for_steps(lanes, balance.end, n, swap_back);
    });
  });
}

}  // namespace shoal::eig
