// Which singular values of a matrix count.
#pragma once

#include "core/views.hpp"
#include "linalg/least_squares/job.hpp"

namespace shoal::least_squares {

template <class R>
class Spectrum {
 public:
  SHOAL_DEVICE Spectrum(const Job& job, std::int64_t item)
      : values_(matrix_of<R>(job.s, item)),
        largest_(job.values() > 0 ? values_(0, 0) : 0),
        cutoff_(largest_ > 0 ? job.rtol * largest_ : 0) {}

  [[nodiscard]] SHOAL_DEVICE R operator()(int l) const { return values_(l, 0); }
  [[nodiscard]] SHOAL_DEVICE R largest() const { return largest_; }
  [[nodiscard]] SHOAL_DEVICE bool counts(int l) const { return values_(l, 0) > cutoff_; }

  /// Of the values that count, among the first `count`.
  [[nodiscard]] SHOAL_DEVICE int rank(int count) const {
    int rank = 0;
    while (rank < count && counts(rank)) ++rank;
    return rank;
  }

  /// 1 / (scale * value l). If that does not count it is zero, and if the matrix failed NaN. Zeros
  /// are multiplied like any other weight, so that no NaN in b is lost.
  [[nodiscard]] SHOAL_DEVICE R weight(int l, R scale) const {
    return counts(l) ? 1 / (values_(l, 0) * scale) : largest_ * 0;
  }

 private:
  StridedView<R> values_;
  R largest_;
  double cutoff_;
};

}  // namespace shoal::least_squares
