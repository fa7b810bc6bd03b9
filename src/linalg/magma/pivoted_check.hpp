// Checks a pivoted QR on the host, in the time of a few passes over the matrix.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <random>
#include <vector>

#include "core/scalar.hpp"
#include "core/views.hpp"

namespace shoal::magma {

/// A pivoted QR as geqp3 leaves it. A NaN fails both checks.
template <class T>
struct PivotedFactors {
  using View = MatrixView<const T, Memory::device>;
  using Wide = std::complex<long double>;  // in which no square leaves the range

  static constexpr double epsilon = Limits<Real<T>>::epsilon;

  int rows;
  int cols;
  View packed;
  const T* tau;
  const std::int32_t* order;  ///< from 1

  static Wide wide(T entry) { return {real(entry), imag(entry)}; }

  /// Whether each step from `first` on chose the column of largest norm, to the half precision that
  /// downdated norms keep.
  [[nodiscard]] bool are_ordered_from(int first) const {
    const double slack = 1 + 16 * std::sqrt(epsilon);
    std::vector<long double> limits(std::min(rows, cols));
    for (int j = first; j < cols; ++j) {
      if (j < rows) limits[j] = std::norm(wide(packed(j, j))) * slack;
      long double square = 0;
      for (int k = std::min(j, rows - 1); k >= first; --k) {
        square += std::norm(wide(packed(k, j)));
        if (!(square <= limits[k])) return false;
      }
    }
    return true;
  }

  /// Whether A P x = Q R x, to rounding, for one x of random signs.
  [[nodiscard]] bool reproduce(View a) const {
    std::vector<Wide> expected(rows);
    std::vector<Wide> product(rows);
    long double size = 0;
    std::minstd_rand random(cols);
    for (int j = 0; j < cols; ++j) {
      const long double sign = random() % 2 == 0 ? 1 : -1;
      for (int i = 0; i < rows; ++i) {
        const Wide entry = wide(a(i, order[j] - 1));
        size += std::norm(entry);
        expected[i] += entry * sign;
        if (i <= j) product[i] += wide(packed(i, j)) * sign;
      }
    }
    for (int k = std::min(rows, cols) - 1; k >= 0; --k) reflect(k, product);
    long double error = 0;
    for (int i = 0; i < rows; ++i) error += std::norm(product[i] - expected[i]);
    return std::sqrt(error) <= 10 * std::sqrt(size * std::max(rows, cols)) * epsilon;
  }

  void reflect(int k, std::vector<Wide>& x) const {
    Wide weight = x[k];
    for (int i = k + 1; i < rows; ++i) weight += wide(conj(packed(i, k))) * x[i];
    weight *= wide(tau[k]);
    x[k] -= weight;
    for (int i = k + 1; i < rows; ++i) x[i] -= wide(packed(i, k)) * weight;
  }
};

}  // namespace shoal::magma
