// The singular values above the cutoff `rtol` times the largest, and their reciprocals.
#pragma once

#include "linalg/least_squares/job.hpp"
#include "team/scaling.hpp"

namespace shoal::least_squares {

/// A singular value may overflow where x does not. While x is computed, such a value is stored
/// divided by 2 to this power, and negated.
template <class R>
inline constexpr int overflow_exponent = Limits<R>::max_exponent - summable_exponent<R>;

/// One matrix's singular values: all divided by 2^overflow_exponent if the largest has overflowed.
template <class R>
class Spectrum {
 public:
  SHOAL_DEVICE Spectrum(const Job& job, std::int64_t item)
      : values_(matrix_of<R>(job.s, item)),
        exponent_(job.values() > 0 && values_(0, 0) < 0 ? overflow_exponent<R> : 0),
        largest_(job.values() > 0 ? (*this)(0) : 0),
        cutoff_(largest_ > 0 ? job.rtol * largest_ : 0) {}

  [[nodiscard]] SHOAL_DEVICE R operator()(int l) const {
    const R stored = values_(l, 0);
    return stored < 0 ? -stored : stored * power_of_two<R>(-exponent_);
  }

  [[nodiscard]] SHOAL_DEVICE R largest() const { return largest_; }
  [[nodiscard]] SHOAL_DEVICE bool counts(int l) const { return (*this)(l) > cutoff_; }

  /// As `excess_exponent`, of the matrix's true norm.
  [[nodiscard]] SHOAL_DEVICE int excess(int ceiling) const {
    return excess_exponent(std::fabs(largest_), ceiling) + exponent_;
  }

  /// How many of the first `count` values are above the cutoff.
  [[nodiscard]] SHOAL_DEVICE int rank(int count) const {
    int rank = 0;
    while (rank < count && counts(rank)) ++rank;
    return rank;
  }

  /// 1 / (scale * the true value l), or zero if that is not above the cutoff, or NaN if the svd
  /// failed. Zeros are multiplied like any other weight, so that no NaN in b is lost.
  [[nodiscard]] SHOAL_DEVICE R weight(int l, R scale) const {
    return counts(l) ? power_of_two<R>(-exponent_) / ((*this)(l)*scale) : largest_ * 0;
  }

 private:
  StridedView<R> values_;
  int exponent_;
  R largest_;
  double cutoff_;
};

}  // namespace shoal::least_squares
