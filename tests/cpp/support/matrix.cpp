#include "support/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace shoal::test {

Matrix::Matrix(std::initializer_list<std::initializer_list<Number>> by_rows)
    : rows(static_cast<int>(by_rows.size())), cols(static_cast<int>(by_rows.begin()->size())) {
  for (const auto& row : by_rows) entries.insert(entries.end(), row);
}

Matrix identity(int n) {
  Matrix result(n, n);
  for (int i = 0; i < n; ++i) result(i, i) = 1;
  return result;
}

Matrix diagonal(const Matrix& column) {
  Matrix result(column.rows, column.rows);
  for (int i = 0; i < column.rows; ++i) result(i, i) = column(i, 0);
  return result;
}

Matrix adjoint(const Matrix& a) { return conjugated(transposed(a)); }

Matrix transposed(const Matrix& a) {
  return tabulate(a.cols, a.rows, [&](int i, int j) { return a(j, i); });
}

Matrix conjugated(Matrix a) {
  for (Number& x : a.entries) x = std::conj(x);
  return a;
}

Matrix triangle(const Matrix& a, bool upper, bool unit_diagonal) {
  return tabulate(a.rows, a.cols, [&](int i, int j) -> Number {
    if (i == j) return unit_diagonal ? 1 : a(i, i);
    return (i < j) == upper ? a(i, j) : 0;
  });
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows, b.cols);
  for (int i = 0; i < a.rows; ++i) {
    for (int k = 0; k < a.cols; ++k) {
      const Number factor = a(i, k);
      if (factor == 0.0) continue;
      for (int j = 0; j < b.cols; ++j) result(i, j) += factor * b(k, j);
    }
  }
  return result;
}

Matrix operator-(const Matrix& a, const Matrix& b) {
  Matrix result = a;
  for (std::size_t k = 0; k < a.entries.size(); ++k) result.entries[k] -= b.entries.at(k);
  return result;
}

Matrix scaled(Matrix a, int exponent) {
  for (Number& x : a.entries) x = {std::ldexp(x.real(), exponent), std::ldexp(x.imag(), exponent)};
  return a;
}

Matrix rounded(Matrix a, Dtype dtype) {
  const auto round = [&](double x) -> double {
    return is_single_precision(dtype) ? static_cast<float>(x) : x;
  };
  for (Number& x : a.entries) x = {round(x.real()), is_complex(dtype) ? round(x.imag()) : 0};
  return a;
}

double norm(const Matrix& a) {
  double largest = 0;
  for (int j = 0; j < a.cols; ++j) {
    double sum = 0;
    for (int i = 0; i < a.rows; ++i) sum += std::abs(a(i, j));
    if (std::isnan(sum)) return sum;
    largest = std::max(largest, sum);
  }
  return largest;
}

double frobenius_norm(const Matrix& a) {
  double square = 0;
  for (const Number x : a.entries) square += std::norm(x);
  return std::sqrt(square);
}

int peak_exponent(const Matrix& a) {
  double peak = 0;
  for (const Number x : a.entries) peak = std::max({peak, std::abs(x.real()), std::abs(x.imag())});
  return peak == 0 ? 0 : std::ilogb(peak);
}

bool has_nan(const Matrix& a) {
  return std::ranges::any_of(a.entries,
                             [](Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); });
}

bool same_bits(const Matrix& a, const Matrix& b) {
  return std::ranges::equal(std::as_bytes(std::span(a.entries)),
                            std::as_bytes(std::span(b.entries)));
}

double epsilon(Dtype dtype) {
  return is_single_precision(dtype) ? std::numeric_limits<float>::epsilon()
                                    : std::numeric_limits<double>::epsilon();
}

int exponent_range(Dtype dtype) { return is_single_precision(dtype) ? 126 : 1022; }

}  // namespace shoal::test
