// What the results of Cholesky, LU, QR and their solves must satisfy.
#include <numbers>
#include <numeric>

#include "core/dispatch.hpp"
#include "support/direct.hpp"
#include "support/gauge.hpp"
#include "support/inputs.hpp"
#include "team/equilibration.hpp"

namespace shoal::test {
namespace {

using enum Operation;

double smallest_normal(Dtype dtype) { return std::ldexp(1.0, -exponent_range(dtype)); }

double pivot_size(Number x) { return std::abs(x.real()) + std::abs(x.imag()); }

Matrix column(const Matrix& a, int j) {
  return tabulate(a.rows, 1, [&](int i, int) { return a(i, j); });
}

int first_zero_on_diagonal(const Matrix& a) {
  for (int k = 0; k < std::min(a.rows, a.cols); ++k) {
    if (a(k, k) == 0.0) return k + 1;
  }
  return 0;
}

/// Column by column, so that a large one hides no small one.
void expect_solves(const Matrix& a, const Matrix& x, const Matrix& b, Dtype dtype, bool singular) {
  const Gauge gauge(a, dtype);
  const int a_exponent = peak_exponent(a);
  const double size = std::max(norm(gauge.a()), std::ldexp(smallest_normal(dtype), -a_exponent));
  for (int j = 0; j < x.cols; ++j) {
    const Matrix unknowns = column(x, j);
    ASSERT_EQ(std::isfinite(norm(scaled(unknowns, -20))), !singular) << "column " << j << " of x";
    if (singular) continue;
    const int exponent = peak_exponent(unknowns);
    const Matrix y = scaled(unknowns, -exponent);
    const double underflow = std::ldexp(smallest_normal(dtype), -exponent - a_exponent) +
                             size * std::ldexp(smallest_normal(dtype), -exponent);
    ASSERT_LE(norm(gauge.a() * y - scaled(column(b, j), -exponent - a_exponent)),
              accuracy_bound * gauge.unit() * (size * norm(y) + underflow))
        << "A x - b in column " << j;
  }
}

/// For the matrix that the factor or triangle in `inputs` stands for.
void expect_solves_with(const Problem& problem, Matrix a, const Case& given, const Result& result) {
  const Options& options = problem.options;
  const int zero = options.unit_diagonal ? 0 : first_zero_on_diagonal(given.inputs[0]);
  EXPECT_EQ(result.info, zero);
  if (options.conjugate) a = conjugated(a);
  if (options.transpose != options.right) a = transposed(a);
  const auto as_columns = [&](const Matrix& m) { return options.right ? transposed(m) : m; };
  expect_solves(a, as_columns(result.outputs[0]), as_columns(given.inputs.back()), problem.dtype,
                zero > 0);
}

/// The first leading minor that is not positive and finite, or 0.
int failing_minor(Matrix a) {
  for (int k = 0; k < a.rows; ++k) {
    const double pivot = a(k, k).real();
    if (!std::isfinite(pivot) || pivot <= 0) return k + 1;
    for (int i = k + 1; i < a.rows; ++i) {
      for (int j = k + 1; j <= i; ++j) a(i, j) -= a(i, k) * (std::conj(a(j, k)) / pivot);
    }
  }
  return 0;
}

void expect_cholesky(const Problem& problem, const Matrix& given, const Result& result) {
  const auto as_lower = [&](const Matrix& m) { return problem.options.upper ? adjoint(m) : m; };
  const Matrix a = hermitian(as_lower(given));
  if (const int minor = failing_minor(a); minor > 0) {
    expect_failure(problem, result, minor);
    return;
  }
  ASSERT_EQ(result.info, info_ok);
  const Matrix l = as_lower(result.outputs[0]);
  expect_zero_below(transposed(l), 0);
  for (int k = 0; k < l.rows; ++k) {
    ASSERT_TRUE(l(k, k).real() > 0 && l(k, k).imag() == 0) << l(k, k) << " at " << k;
  }
  const Gauge gauge(a, problem.dtype);
  gauge.expect_small(gauge.a() - gauge.to_scale(l) * adjoint(l), "A - L L^H");
}

/// The matrix with these factors, with U times 2^exponent.
Matrix lu_product(const Matrix& lu, const Matrix& pivots, int exponent = 0) {
  const int k = std::min(lu.rows, lu.cols);
  const Matrix product = triangle(tabulate(lu.rows, k, lu), false, true) *
                         scaled(triangle(tabulate(k, lu.cols, lu), true), exponent);
  const auto order = after_swaps(indices(pivots), lu.rows);
  Matrix a(lu.rows, lu.cols);
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j < a.cols; ++j) a(order[i], j) = product(i, j);
  }
  return a;
}

/// The exponent that equilibration gives to a row. Only an extreme row has one.
int row_shift(const Matrix& a, int row, Dtype dtype) {
  return with_scalar(dtype, [&]<class T>() {
    Extent<Real<T>> extent;
    for (int j = 0; j < a.cols; ++j) {
      extent.add(
          static_cast<Real<T>>(std::max(std::abs(a(row, j).real()), std::abs(a(row, j).imag()))));
    }
    return extent.shift();
  });
}

/// Each pivot is the largest of its column: in `a`, or in what it becomes if it is `equilibrated`.
void expect_lu(const Matrix& a, Dtype dtype, const Matrix& lu, const Matrix& pivots, int info,
               bool equilibrated = false) {
  EXPECT_EQ(info, first_zero_on_diagonal(lu));
  const auto rows = indices(pivots);
  std::vector<int> shifts;
  for (const int row : after_swaps(rows, a.rows)) {
    shifts.push_back(equilibrated ? row_shift(a, row, dtype) : 0);
  }
  for (int k = 0; k < pivots.rows; ++k) {
    ASSERT_TRUE(rows[k] >= k && rows[k] < a.rows) << "pivot " << k << " is " << rows[k];
    ASSERT_TRUE(lu(k, k) != 0.0 || rows[k] == k) << "rows of zeros changed places at " << k;
    const Number pivot = scaled(Matrix{{lu(k, k)}}, -peak_exponent(Matrix{{lu(k, k)}}))(0, 0);
    const double coarseness = std::max(1.0, smallest_normal(dtype) / std::abs(lu(k, k)));
    for (int i = k + 1; i < a.rows && pivot != 0.0; ++i) {
      ASSERT_LE(std::ldexp(pivot_size(lu(i, k) * pivot), shifts[i] - shifts[k]),
                pivot_size(pivot) * (1 + accuracy_bound * epsilon(dtype) * coarseness))
          << "row " << i << " had a larger entry than pivot " << k;
    }
  }
  const Gauge gauge(a, dtype);
  gauge.expect_small(gauge.a() - lu_product(lu, pivots, -peak_exponent(a)), "P A - L U");
}

/// By Gauss-Jordan elimination in double precision, on columns of equal size.
struct Elimination {
  int info = 0;
  Number sign = 1;
  double log_abs = 0;
  double sensitivity = 0;  ///< of the determinant, to errors in proportion to each column

  Elimination(const Matrix& a, Dtype dtype) {
    const int n = a.rows;
    std::vector<int> exponents(n);
    for (int j = 0; j < n; ++j) exponents[j] = peak_exponent(column(a, j));
    Matrix w = tabulate(n, 2 * n, [&](int i, int j) -> Number {
      if (j >= n) return j - n == i;
      return {std::ldexp(a(i, j).real(), -exponents[j]), std::ldexp(a(i, j).imag(), -exponents[j])};
    });
    for (int k = 0; k < n && info == 0; ++k) step(w, k);
    log_abs += std::reduce(exponents.begin(), exponents.end()) * std::numbers::ln2;
    for (int i = 0; i < n; ++i) {
      const double coarseness = std::max(1.0, std::ldexp(smallest_normal(dtype), -exponents[i]));
      for (int j = 0; j < n; ++j) sensitivity += coarseness * std::abs(w(i, n + j));
    }
  }

 private:
  void step(Matrix& w, int k) {
    int best = k;
    for (int i = k; i < w.rows; ++i) {
      if (pivot_size(w(i, k)) > pivot_size(w(best, k))) best = i;
    }
    const Number pivot = w(best, k);
    if (pivot == 0.0) {
      info = k + 1;
      return;
    }
    sign *= pivot / std::abs(pivot) * (best == k ? 1.0 : -1.0);
    log_abs += std::log(std::abs(pivot));
    for (int j = k; j < w.cols; ++j) {
      std::swap(w(k, j), w(best, j));
      w(k, j) /= pivot;
    }
    for (int i = 0; i < w.rows; ++i) {
      const Number factor = w(i, k);
      for (int j = k; j < w.cols && i != k; ++j) w(i, j) -= factor * w(k, j);
    }
  }
};

void expect_determinant(const Problem& problem, const Elimination& exact, const Result& result) {
  const Number first = result.outputs[0](0, 0);
  const double unit = accuracy_bound * epsilon(problem.dtype);
  const double error = unit * exact.sensitivity;
  if (exact.info > 0) {
    EXPECT_EQ(first, 0.0);
    if (problem.operation == slogdet) {
      EXPECT_EQ(result.outputs[1](0, 0).real(), -INFINITY);
    }
  } else if (problem.operation == slogdet) {
    EXPECT_LE(std::abs(first - exact.sign), error) << "sign " << first;
    EXPECT_NEAR(std::abs(first), 1, unit * static_cast<double>(problem.rows)) << "size of sign";
    EXPECT_NEAR(result.outputs[1](0, 0).real(), exact.log_abs,
                error + unit * std::abs(exact.log_abs));
  } else if (const double smallest = smallest_normal(problem.dtype);
             exact.log_abs > -std::log(smallest)) {
    EXPECT_GE(std::abs(first), 0.5 / smallest) << "det is huge or infinite";
  } else {
    // The reference's own exponential magnifies the rounding of its logarithm.
    const double own = accuracy_bound * epsilon(Dtype::float64) * std::abs(exact.log_abs);
    const double size = std::exp(exact.log_abs);
    EXPECT_LE(std::abs(first - exact.sign * size), (error + own) * size + unit * smallest)
        << "det " << first;
  }
}

/// solve, inv, det and slogdet.
void expect_built_on_lu(const Problem& problem, const Case& given, const Result& result) {
  const Matrix& a = given.inputs[0];
  const auto& outputs = result.outputs;
  const Elimination exact(a, problem.dtype);
  EXPECT_EQ(result.info, exact.info);
  if (problem.options.factors) {
    expect_lu(a, problem.dtype, outputs[outputs.size() - 2], outputs.back(), result.info, true);
  }
  if (problem.operation == det || problem.operation == slogdet) {
    expect_determinant(problem, exact, result);
  } else {
    expect_solves(a, outputs[0], problem.operation == inv ? identity(a.rows) : given.inputs[1],
                  problem.dtype, exact.info > 0);
  }
}

}  // namespace

void expect_direct_result(const Problem& problem, const Case& given, const Result& result) {
  const Options& options = problem.options;
  const Matrix& a = given.inputs[0];
  switch (problem.operation) {
    case qr:
    case householder_product:
    case apply_q:
      expect_qr_result(problem, given, result);
      break;
    case cholesky:
      expect_cholesky(problem, a, result);
      break;
    case cho_solve: {
      const Matrix l = triangle(options.upper ? adjoint(a) : a, false);
      expect_solves_with(problem, l * adjoint(l), given, result);
      break;
    }
    case lu_factor:
      expect_lu(a, problem.dtype, result.outputs[0], result.outputs[1], result.info);
      if (options.permutation) {
        EXPECT_EQ(indices(result.outputs[2]), after_swaps(indices(result.outputs[1]), a.rows));
      }
      break;
    case lu_solve:
      expect_solves_with(problem, lu_product(a, given.inputs[1]), given, result);
      break;
    case solve_triangular:
      expect_solves_with(problem, triangle(a, options.upper, options.unit_diagonal), given, result);
      break;
    default:
      expect_built_on_lu(problem, given, result);
  }
}

}  // namespace shoal::test
