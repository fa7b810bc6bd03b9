// Proves from a QR factorization that no singular value is near the cutoff.
//
// The largest is at most the Frobenius norm of R, and the reciprocal of the smallest at most that
// of its inverse.
#pragma once

#include "team/loops.hpp"

namespace shoal::least_squares {

template <class R>
class Certificate {
 public:
  SHOAL_DEVICE explicit Certificate(double rtol)
      : tolerance_(static_cast<R>(smaller(margin * rtol, 2.0))) {}

  /// Takes column j of R and row j of its inverse, whose entries are `column(i)` for i <= j and
  /// `row(i)` for j <= i < n. It calls `row` once for each, in order.
  template <class Column, class Row>
  SHOAL_DEVICE void add(int j, int n, const Column& column, const Row& row) {
    R square = 0;
    for_steps(LaneTeam{}, 0, j + 1, [&](int i) { square += abs_squared(column(i)); });
    R inverse_square = 0;
    for_steps(LaneTeam{}, j, n, [&](int i) {
      const auto entry = row(i);
      inverse_square += abs_squared(entry);
      inverse_ += abs_squared(entry * tolerance_);
    });
    square_ += square;
    longest_column_ = larger(square, longest_column_);
    longest_row_ = larger(inverse_square, longest_row_);
  }

  /// Gives every lane what all have taken.
  template <concepts::Team Team>
  SHOAL_DEVICE void join(const Team& team) {
    square_ = team_sum(team, square_);
    inverse_ = team_sum(team, inverse_);
    longest_column_ = team_max(team, longest_column_);
    longest_row_ = team_max(team, longest_row_);
  }

  [[nodiscard]] SHOAL_DEVICE bool has_full_rank() const { return square_ * inverse_ < 1; }
  [[nodiscard]] SHOAL_DEVICE bool is_invertible() const { return is_finite(inverse_); }

  /// Whether a lower bound on the condition number shows that refinement may gain a digit.
  [[nodiscard]] SHOAL_DEVICE bool is_ill_conditioned() const {
    return longest_column_ * longest_row_ > 16 * 16;
  }

 private:
  /// For the rounding errors of R and of its inverse.
  static constexpr double margin = 2;

  R tolerance_;
  R square_ = 0;
  R inverse_ = 0;         ///< the inverse's squared norm, times the squared tolerance
  R longest_column_ = 0;  ///< of R, squared
  R longest_row_ = 0;     ///< of the inverse, squared
};

/// Certifies the n x n triangle whose columns are the lines of `r`, and whose diagonal has these
/// `reciprocals`. It overwrites what is below the diagonal. The caller syncs before and after.
template <concepts::Team Team, class View, class R>
SHOAL_DEVICE Certificate<R> certify(const Team& team, const View& r, int n, const R* reciprocals,
                                    double rtol) {
  using T = typename View::Scalar;
  Certificate<R> certificate(rtol);
  for_lanes(team, 0, n, [&](int j) {
    T* const own = &r(j, 0);
    const R first = reciprocals[j];
    const auto in_inverse = [&](int i) {
      if (i == j) return T{first};
      const T* const column = &r(i, 0);
      T sum = column[j] * first;
      pipelined<Team>(
          j + 1, i, 1, [&](int l) { return Pair<T>{column[l], own[l]}; },
          [&](int, const Pair<T>& x) { sum = multiply_add(x.first, x.second, sum); });
      return own[i] = sum * -reciprocals[i];
    };
    certificate.add(j, n, [&](int i) { return own[i]; }, in_inverse);
  });
  certificate.join(team);
  return certificate;
}

}  // namespace shoal::least_squares
