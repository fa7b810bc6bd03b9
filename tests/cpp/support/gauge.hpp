// The measures that the checks of every operation share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "support/checks.hpp"

namespace shoal::test {

/// Measures errors against a matrix, at a scale where the check itself cannot overflow.
class Gauge {
 public:
  Gauge(const Matrix& a, Dtype dtype)
      : exponent_(peak_exponent(a)),
        a_(scaled(a, -exponent_)),
        unit_(std::max(a.rows, a.cols) * epsilon(dtype)),
        // Results among the subnormal numbers are no closer together than at the smallest normal
        // one.
        size_(std::max(norm(a_), std::ldexp(1.0, -exponent_range(dtype) - exponent_))) {}

  [[nodiscard]] const Matrix& a() const { return a_; }
  [[nodiscard]] Matrix to_scale(const Matrix& m) const { return scaled(m, -exponent_); }
  [[nodiscard]] double unit() const { return unit_; }

  void expect_small(const Matrix& residual, const char* what) const {
    EXPECT_LE(norm(residual), accuracy_bound * unit_ * size_) << what;
  }

  void expect_orthonormal(const Matrix& q, const char* what) const {
    EXPECT_LE(norm(adjoint(q) * q - identity(q.cols)), accuracy_bound * unit_)
        << "orthogonality of " << what;
  }

  void expect_similar(const Matrix& form, const Matrix& q) const {
    expect_small(a_ * q - q * to_scale(form), "A Q - Q T");
    expect_orthonormal(q, "Q");
  }

  /// What a similarity keeps, for a result that comes without its vectors.
  void expect_trace(const Matrix& form) const {
    const Matrix difference = a_ - to_scale(form);
    Number trace;
    for (int i = 0; i < form.rows; ++i) trace += difference(i, i);
    expect_small(Matrix{{trace}}, "trace");
  }

 private:
  int exponent_;
  Matrix a_;
  double unit_;
  double size_;
};

inline void expect_zero_below(const Matrix& m, int subdiagonals) {
  int nonzeros = 0;
  for (int i = 0; i < m.rows; ++i) {
    for (int j = 0; j < std::min(i - subdiagonals, m.cols); ++j)
      nonzeros += static_cast<int>(m(i, j) != 0.0);
  }
  EXPECT_EQ(nonzeros, 0);
}

}  // namespace shoal::test
