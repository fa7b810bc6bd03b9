// Normalizes the sign or phase of a vector, so that its *peak* is real and positive. The peak is
// the entry of largest modulus or, of those that tie, the first. Symmetry makes ties, and rounding
// must not break them.
#pragma once

#include "team/norms.hpp"

namespace shoal {

/// Finds the peak. Entries must be offered from the last row to the first.
template <class T>
struct PeakSearch {
  using R = Real<T>;
  /// A ratio of squares: two moduli tie if they agree in half their digits.
  static constexpr R tie = 1 - (Limits<R>::single ? R{0x1p-11} : R{0x1p-25});

  /// The largest squared modulus. A lane that sees only part of a vector must start from that of
  /// the whole vector.
  R largest = 0;
  T entry{0};
  int row = 0;
  bool found = false;

  SHOAL_DEVICE void offer(int i, T x) {
    const R square = abs_squared(x);
    largest = larger(square, largest);
    if (square >= tie * largest) {
      entry = x;
      row = i;
      found = true;
    }
  }

  /// Gives every lane the `row` and `entry` of the first of the lanes' peaks.
  template <concepts::Team Lanes>
  SHOAL_DEVICE void join(const Lanes& lanes, int rows) {
    const int own = found ? row : rows;
    row = -team_max(lanes, -own);
    entry = scalar_sum(lanes, own == row ? entry : T{0});
  }
};

/// The number of modulus 1 that makes `peak`, which is not small, real and positive.
template <class T>
SHOAL_DEVICE T phase_for(T peak) {
  if constexpr (is_complex_v<T>) {
    return conj(peak) * rsqrt_of_normal(abs_squared(peak));
  } else {
    return std::copysign(T{1}, peak);
  }
}

/// On one lane: multiplies column j of `v` by the phase that makes its peak real and positive, and
/// returns that phase. The search multiplies entries by `scale`, to keep their squares in range.
template <class Lane, class View, class T = typename View::Scalar>
SHOAL_DEVICE T fix_phase(const Lane& /*lane*/, const View& v, int rows, int j, Real<T> scale = 1) {
  const auto from_last = [&](int done) { return v(rows - 1 - done, j); };
  PeakSearch<T> peak;
  pipelined<Lane, 4>(0, rows, 1, from_last,
                     [&](int done, T x) { peak.offer(rows - 1 - done, x * scale); });
  const T phase = phase_for(peak.entry);
  pipelined<Lane, 4>(0, rows, 1, from_last, [&](int done, T x) {
    const int i = rows - 1 - done;
    v(i, j) = i == peak.row ? T{real(x * phase)} : x * phase;
  });
  return phase;
}

}  // namespace shoal
