// The sign or phase of a vector: its *peak* is real and positive. That is its largest entry or, of
// those that tie for it, the first. Symmetry makes ties, and rounding must not break them.
#pragma once

#include "team/norms.hpp"

namespace shoal {

/// Finds the peak among entries that come last row first.
template <class T>
struct PeakSearch {
  using R = Real<T>;
  /// Between squares: sizes tie if they agree in half their digits.
  static constexpr R tie = 1 - (Limits<R>::single ? R{0x1p-11} : R{0x1p-25});

  R largest = 0;  ///< square. A lane that sees a part of a vector must start from that of the whole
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

  /// Leaves each of the lanes with the first of their peaks.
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

/// On one lane: gives column j its phase, and returns the factor. `scale` keeps squares in range.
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
