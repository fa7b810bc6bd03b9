// The column norms of the blocked pivoted QR. They are downdated, and recomputed once cancellation
// has taken half of their digits (Drmac and Bujanovic 2008).
#pragma once

#include "linalg/direct/candidate.hpp"
#include "linalg/qr/blocked_pivoted_jobs.hpp"
#include "linalg/reduction/access.hpp"
#include "team/norms.hpp"

namespace shoal::qr {

template <class T>
SHOAL_DEVICE T* entries_of(const blocked::Matrices& column, std::int64_t item) {
  return column.view<T>(item).data;
}

template <class T>
struct ColumnNorms {
  using R = Real<T>;
  using View = MatrixView<T, Memory::device>;

  View a;
  int rows;
  int cols;
  R* lengths;
  R* remaining;  ///< each squared norm over its value when last computed afresh

  static SHOAL_DEVICE ColumnNorms of(const Pivoting& job, std::int64_t item) {
    return {reduction::columns_of<T>(job.a, item), job.a.rows, job.a.cols,
            entries_of<R>(job.norms, item), entries_of<R>(job.kept, item)};
  }

  /// Every lane gets the index of the first largest norm from column j on.
  template <concepts::Team Lanes>
  [[nodiscard]] SHOAL_DEVICE int longest(const Lanes& lanes, int j) const {
    direct::Candidate<R> best{0, j};
    reduction::in_rounds<Lanes>(lengths, 1, j + lanes.rank(), cols, lanes.size(),
                                [&](int k, R norm) { best.offer(norm, k); });
    const BitsOf<R> most = team_max(lanes, best.bits);
    return -team_max(lanes, best.bits == most ? -best.index : -cols);
  }

  /// Computes the norm of column j from row `first` on, which the first lane stores. A column that
  /// is not finite becomes the longest.
  template <concepts::Team Lanes>
  SHOAL_DEVICE void measure(const Lanes& lanes, int first, int j) const {
    const T* const column = a.column(j);
    const auto entry = [&](int i) { return column[i]; };
    R square = 0;
    reduction::in_rounds<Lanes>(column, 1, first + lanes.rank(), rows, lanes.size(),
                                [&](int, T value) { square += abs_squared(value); });
    square = team_sum(lanes, square);
    const R norm = square >= 0 ? norm_from_square(lanes, square, first, rows, entry) : square;
    if (lanes.rank() != 0) return;
    lengths[j] = norm;
    remaining[j] = 1;
  }

  [[nodiscard]] SHOAL_DEVICE bool has_cancelled(int j) const {
    return remaining[j] < power_of_two<R>(-Limits<R>::digits / 2);
  }

  /// Downdates the norm of column j, which was column `former`, by the `entry` that went into R.
  /// Returns whether it must be recomputed.
  [[nodiscard]] SHOAL_DEVICE bool downdate(int j, int former, T entry) const {
    const R norm = lengths[former];
    const R before = remaining[former];
    const R scale = unit_scale(norm);
    const R gone = norm > 0 ? abs_squared(entry * scale) / abs_squared(norm * scale) : 0;
    const R rest = gone > 1 ? 0 : 1 - gone;
    lengths[j] = norm * std::sqrt(rest);
    remaining[j] = before * rest;
    return has_cancelled(j);
  }

  /// Applies the panel's pending `steps` to column j now, zeros its row of `right`, and recomputes
  /// its norm. Its later errors are then relative to what is left of it, as if the panel had ended.
  template <concepts::Team Lanes, class Right>
  SHOAL_DEVICE void update_and_measure(const Lanes& lanes, const View& left, const Right& right,
                                       int steps, int first, int j) const {
    T* const column = a.column(j);
    for_lanes(lanes, first, rows, [&](int i) {
      T entry = column[i];
      reduction::in_rounds<Lanes>(left.data + i, left.col_stride, 0, steps, 1, [&](int k, T term) {
        entry = multiply_add(-conj(right(j, k)), term, entry);
      });
      column[i] = entry;
    });
    lanes.sync();
    for_lanes(lanes, 0, steps, [&](int k) { right(j, k) = T{0}; });
    measure(lanes, first, j);
  }
};

}  // namespace shoal::qr
