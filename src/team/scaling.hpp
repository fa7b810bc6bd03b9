// Brings a matrix into a range where an algorithm neither overflows nor works among subnormals.
#pragma once

#include <climits>

#include "core/exponent.hpp"
#include "team/loops.hpp"

namespace shoal {

/// With entries below 2 to this power, the sum of their squares is finite in any matrix.
template <class R>
inline constexpr int squarable_exponent = Limits<R>::max_exponent / 2 - 23;

/// With entries below 2 to this power, the norm of any matrix is finite.
template <class R>
inline constexpr int summable_exponent = Limits<R>::max_exponent - 24;

/// Applying a block reflector makes intermediate values a few times a column's norm. So a matrix
/// with an entry above `summable_exponent` is scaled down by 2 to this power meanwhile.
inline constexpr int headroom_exponent = 8;

/// The exponent to scale a right-hand side by, given that of its largest entry.
template <class R>
SHOAL_DEVICE int side_shift(int size) {
  constexpr int limit = summable_exponent<R>;
  return smaller(larger(size, -limit), +limit) - size;
}

/// The range of the magnitudes that one lane has seen, by their `leading_bits`: a cheap test of
/// whether scaling may be needed.
template <class T>
class Range {
 public:
  SHOAL_DEVICE void add(T entry) {
    const unsigned bits = leading_bits(entry);
    highest_ = larger(highest_, bits);
    lowest_ = smaller(lowest_, bits - 1);  // a zero wraps round
  }

  SHOAL_DEVICE void add(const Range& other) {
    highest_ = larger(highest_, other.highest_);
    lowest_ = smaller(lowest_, other.lowest_);
  }

  /// Whether an entry is above 2^exponent, or is not zero and below 2^-exponent.
  [[nodiscard]] SHOAL_DEVICE bool exceeds(int exponent) const {
    return is_above(exponent) || lowest_ < leading_bits(power_of_two<Real<T>>(-exponent));
  }

  [[nodiscard]] SHOAL_DEVICE bool needs_headroom() const {
    return is_above(summable_exponent<Real<T>>);
  }

 private:
  [[nodiscard]] SHOAL_DEVICE bool is_above(int exponent) const {
    return highest_ > leading_bits(power_of_two<Real<T>>(exponent));
  }

  unsigned highest_ = 0;
  unsigned lowest_ = UINT_MAX;
};

/// The largest max(|re|, |im|) of the n x n matrix `a`, on every lane.
template <concepts::Team Team, class View>
SHOAL_DEVICE auto peak_of(const Team& team, const View& a, int n) {
  Real<typename View::Scalar> peak = 0;
  for_entries(team, n, false, a,
              [&](int, int, auto value) { peak = larger(peak, abs_max(value)); });
  return team_max(team, peak);
}

/// The e for which scaling by 2^-e brings a small `peak` up to about 1, or one over 2^ceiling down
/// to that; else 0. Scaling no further down keeps the smallest entries from underflowing.
template <class R>
SHOAL_DEVICE int excess_exponent(R peak, int ceiling) {
  constexpr int floor = -8;
  const int size = exponent_of(peak);
  if (peak == 0 || (size >= floor && size <= ceiling)) return 0;
  return size < floor ? size : size - ceiling;
}

/// The result of *screening* a matrix: the check for NaN and infinity, and the choice of a scale.
struct Screening {
  bool finite;
  int exponent;  ///< undoes the scaling
};

/// The largest of the entries that a lane has seen.
template <class T>
class Peak {
 public:
  using R = Real<T>;

  SHOAL_DEVICE void add(T entry) {
    size_ = std::fmax(size_, abs_max(entry));
    zero_if_finite_ += real(entry) * 0;
    if (is_complex_v<T>) zero_if_finite_ += imag(entry) * 0;
  }

  /// Infinite if an entry was not finite.
  [[nodiscard]] SHOAL_DEVICE R size() const {
    return zero_if_finite_ == 0 ? size_ : static_cast<R>(INFINITY);
  }

  /// Gives every lane the screening of all that the team has seen: its scale keeps norms in range.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE Screening screening(const Team& team) const {
    const R peak = team_max(team, size());
    return {is_finite(peak), is_finite(peak) ? excess_exponent(peak, summable_exponent<R>) : 0};
  }

 private:
  R size_ = 0;
  R zero_if_finite_ = 0;
};

/// Scales the n x n matrix `a`, and `peak` with it, by 2^-e, and returns e = `excess_exponent`. The
/// caller syncs before; it syncs after unless e is 0.
template <concepts::Team Team, class View, class R>
SHOAL_DEVICE int scale_into_range(const Team& team, const View& a, int n, R& peak, int ceiling) {
  const int excess = excess_exponent(peak, ceiling);
  if (excess == 0) return 0;
  const R factor = power_of_two<R>(-excess);
  for_entries(team, n, false, a, [&](int i, int j, auto value) { a(i, j) = value * factor; });
  team.sync();
  peak *= factor;
  return excess;
}

}  // namespace shoal
