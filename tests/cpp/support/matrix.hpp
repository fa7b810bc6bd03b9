// Dense matrices on the host, in complex double whatever the dtype under test.
#pragma once

#include <complex>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <vector>

#include "shoal/types.hpp"

namespace shoal::test {

using Number = std::complex<double>;

/// For an entry that must not be read.
inline constexpr Number unread{std::numeric_limits<double>::quiet_NaN(),
                               std::numeric_limits<double>::quiet_NaN()};

struct Matrix {
  int rows = 0;
  int cols = 0;
  std::vector<Number> entries;

  Matrix() = default;
  Matrix(int row_count, int col_count)
      : rows(row_count), cols(col_count), entries(static_cast<std::size_t>(rows) * cols) {}
  Matrix(std::initializer_list<std::initializer_list<Number>> by_rows);

  Number& operator()(int i, int j) { return entries[static_cast<std::size_t>(i) * cols + j]; }
  Number operator()(int i, int j) const { return entries[static_cast<std::size_t>(i) * cols + j]; }
};

template <class Entry>
Matrix tabulate(int rows, int cols, const Entry& entry) {
  Matrix result(rows, cols);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) result(i, j) = entry(i, j);
  }
  return result;
}

Matrix identity(int n);
Matrix diagonal(const Matrix& column);
Matrix adjoint(const Matrix& a);
Matrix transposed(const Matrix& a);
Matrix conjugated(Matrix a);

/// With zeros in the other triangle, and perhaps ones on the diagonal.
Matrix triangle(const Matrix& a, bool upper, bool unit_diagonal = false);

Matrix operator*(const Matrix& a, const Matrix& b);
Matrix operator-(const Matrix& a, const Matrix& b);

/// a * 2^exponent.
Matrix scaled(Matrix a, int exponent);

/// The nearest matrix of a dtype. A real dtype drops the imaginary parts.
Matrix rounded(Matrix a, Dtype dtype);

/// The largest column sum. NaN if any entry is.
double norm(const Matrix& a);

double frobenius_norm(const Matrix& a);

/// The exponent of the largest real or imaginary part; 0 for a zero matrix.
int peak_exponent(const Matrix& a);

bool has_nan(const Matrix& a);

bool same_bits(const Matrix& a, const Matrix& b);

double epsilon(Dtype dtype);

/// The smallest normal number is 2 to minus this.
int exponent_range(Dtype dtype);

}  // namespace shoal::test
