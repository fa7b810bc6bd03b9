// Brings a matrix into a range where an algorithm neither overflows nor works among subnormals.
#pragma once

#include <climits>

#include "core/exponent.hpp"
#include "team/loops.hpp"

namespace shoal {

/// Below 2 to this power, a sum of the squares of all entries of the largest matrix is finite.
template <class R>
inline constexpr int squarable_exponent = Limits<R>::max_exponent / 2 - 23;

/// Below 2 to this power, a norm of the largest matrix is finite.
template <class R>
inline constexpr int summable_exponent = Limits<R>::max_exponent - 24;

/// The update by a block of reflectors passes through values a few times larger than a column's
/// norm. A matrix with an entry that is not summable is scaled down by 2 to this power meanwhile.
inline constexpr int headroom_exponent = 8;

/// The exponent to scale a right-hand side by, given that of its largest entry.
template <class R>
SHOAL_DEVICE int side_shift(int size) {
  constexpr int limit = summable_exponent<R>;
  return smaller(larger(size, -limit), +limit) - size;
}

/// A quick look at many entries: whether any may call for scaling.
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

  /// Whether an entry is beyond 2 to the `exponent`, up or down.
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

/// The largest real or imaginary part of `a` in size.
template <concepts::Team Team, class View>
SHOAL_DEVICE auto peak_of(const Team& team, const View& a, int n) {
  Real<typename View::Scalar> peak = 0;
  for_entries(team, n, false, a,
              [&](int, int, auto value) { peak = larger(peak, abs_max(value)); });
  return team_max(team, peak);
}

/// The exponent to take away from a `peak` that is small, to bring it up to about 1, or from one
/// over 2^ceiling. Scaling no further down than that keeps the smallest entries from underflowing.
template <class R>
SHOAL_DEVICE int excess_exponent(R peak, int ceiling) {
  constexpr int floor = -8;
  const int size = exponent_of(peak);
  if (peak == 0 || (size >= floor && size <= ceiling)) return 0;
  return size < floor ? size : size - ceiling;
}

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

  /// Of all that a team has seen: the scaling that puts its norms in range.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE Screening screening(const Team& team) const {
    const R peak = team_max(team, size());
    return {is_finite(peak), is_finite(peak) ? excess_exponent(peak, summable_exponent<R>) : 0};
  }

 private:
  R size_ = 0;
  R zero_if_finite_ = 0;
};

/// Scales `a`, and its `peak` with it, and returns the exponent that undoes it. The caller has
/// synced since the last access to `a`.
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
