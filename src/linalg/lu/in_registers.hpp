// Right-looking LU with partial pivoting (getf2) of a square matrix in registers. Rows stay in
// their slots, and only their places are swapped.
#pragma once

#include "team/divisor.hpp"
#include "team/register_matrix.hpp"

namespace shoal::lu {

/// The largest `key` of a column's lanes.
template <class Matrix>
SHOAL_DEVICE unsigned largest_key(const Matrix& m, unsigned key) {
  if (m.rows.lanes == Warp().size()) return m.team.warp_max(key);
  return m.column_max(key);
}

/// The lanes that hold column k choose its pivot, write the pivot's place to `pivots[k]`, and put
/// the multipliers in their slots and in `relay`. Does not sync.
template <class Matrix, class Places, class Relay>
SHOAL_DEVICE void eliminate_column(Matrix& m, int phase, int k, const Places& places, int* pivots,
                                   const Relay& relay) {
  using T = typename Matrix::Scalar;
  using Bits = BitsOf<Real<T>>;
  constexpr int height = Matrix::height;
  constexpr unsigned most_lanes = 32;
  const bool owns = m.cols.index(phase) == k;
  if (!any_in_warp(owns)) return;
  // Magnitudes are compared by their bits, so that a NaN wins.
  const auto sizes = slots_of<height>([&](int r) {
    const Real<T> size = places[r] >= k ? abs1(m.at[r][phase]) : 0;
    Bits bits = 0;
    __builtin_memcpy(&bits, &size, sizeof(bits));
    return bits;
  });
  Bits most = 0;
  unrolled<height>([&](int r) { most = larger(most, sizes[r]); });
  if constexpr (sizeof(Bits) == sizeof(unsigned)) {
    most = largest_key(m, most);
  } else {
    most = m.column_max(most);
  }
  // The first place with that size, and the lane that has it.
  constexpr unsigned none = ~0U / most_lanes;
  unsigned first = none;
  T pivot{0};
  unrolled<height>([&](int r) {
    const auto below = static_cast<unsigned>(places[r] - k);  // huge for a finished row
    if (sizes[r] != most || below > first) return;
    first = below;
    pivot = m.at[r][phase];
  });
  // There are only zeros under a zero pivot.
  const auto quotients_by = [&](T by) {
    const Divisor<T> divisor(by == T{0} ? T{1} : by);
    return slots_of<height>([&](int r) { return divisor.multiplier(m.at[r][phase]); });
  };
  typename Matrix::Column multipliers{};
  if constexpr (!is_complex_v<T>) {  // but for the sign, these need not wait for the search
    T size = 0;
    __builtin_memcpy(&size, &most, sizeof(size));
    multipliers = quotients_by(size);
  }
  // Unless there is a tie, one lane of the column has a pivot to offer.
  const auto offers = Warp::votes(owns && first != none);
  int lane = first_vote(offers >> (Warp().rank() - m.rows.lane)) & (m.rows.lanes - 1);
  T found = m.from_lane(lane, pivot);
  if (count_votes(offers) > m.teams_in_warp()) [[unlikely]] {
    lane = static_cast<int>(~largest_key(m, ~(first * most_lanes + m.rows.lane)) % most_lanes);
    found = m.from_lane(lane, pivot);
  }
  if constexpr (is_complex_v<T>) multipliers = quotients_by(found);
  if (!owns) return;
  const int chosen = m.rows.lane == lane ? k + static_cast<int>(first) : -1;
  unrolled<height>([&](int r) {
    const bool is_below = places[r] >= k && places[r] != chosen;
    const T multiplier = !is_complex_v<T> && real(found) < 0 ? -multipliers[r] : multipliers[r];
    multipliers[r] = is_below ? multiplier : T{0};
    if (is_below) m.at[r][phase] = multiplier;
  });
  relay.put(multipliers, 0);
  if (chosen >= 0) pivots[k] = chosen;
}

/// As `factor`, by way of the registers `m`, two relays of columns and one of rows.
template <class Matrix, class View, class T>
SHOAL_DEVICE void factor_in_registers(Matrix m, const View& a, int n, int* pivots, T* relays) {
  constexpr int height = Matrix::height;
  using Down = Relay<T, height>;
  const auto across =
      Relay<T, Matrix::width>::of(relays + 2 * Down::count * Down::size * m.rows.lanes, 0, m.cols);
  m.fill(a);
  auto places = slots_of<height>([&](int r) { return m.rows.index(r); });
  unrolled<Matrix::width>([&](int phase) {
    m.for_steps(phase, n, [&](int k) {
      const auto down = Down::of(relays, k & 1, m.rows);
      eliminate_column(m, phase, k, places, pivots, down);
      m.team.sync();
      const int chosen = pivots[k];
      const auto multipliers = down.get(0);
      // The pivot's row reaches each column within that column's warp.
      unrolled<height>([&](int r) {
        const bool is_chosen = places[r] == chosen;
        if (is_chosen) across.put(m.at[r], phase);
        if (is_chosen || places[r] == k) places[r] ^= k ^ chosen;
      });
      Warp().sync();
      auto top = across.get(phase);
      if (m.cols.index(phase) <= k) top[phase] = T{0};
      unrolled<height>([&](int r) {
        unrolled<Matrix::width>([&](int c) {
          if (c >= phase) m.at[r][c] = multiply_add(-multipliers[r], top[c], m.at[r][c]);
        });
      });
    });
  });
  m.for_slots(0, [&](int r, int c) {
    if ((places[r] | m.cols.index(c)) >= 0) a(places[r], m.cols.index(c)) = m.at[r][c];
  });
}

}  // namespace shoal::lu
