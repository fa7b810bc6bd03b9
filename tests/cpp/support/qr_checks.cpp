// What the results of qr, householder_product and apply_q must satisfy.
#include "support/direct.hpp"
#include "support/gauge.hpp"

namespace shoal::test {
namespace {

/// Q c or Q^H c, for the product Q of the packed reflectors.
Matrix times_q(const Matrix& packed, const Matrix& tau, Matrix c, bool adjoint) {
  for (int step = 0; step < tau.rows; ++step) {
    const int k = adjoint ? step : tau.rows - 1 - step;
    for (int j = 0; j < c.cols; ++j) {
      Number weight = c(k, j);
      for (int i = k + 1; i < c.rows; ++i) weight += std::conj(packed(i, k)) * c(i, j);
      weight *= adjoint ? std::conj(tau(k, 0)) : tau(k, 0);
      c(k, j) -= weight;
      for (int i = k + 1; i < c.rows; ++i) c(i, j) -= packed(i, k) * weight;
    }
  }
  return c;
}

Matrix first_columns_of_q(const Matrix& packed, const Matrix& tau, int count) {
  return times_q(packed, tau, tabulate(packed.rows, count, std::equal_to{}), false);
}

void expect_product(const Problem& problem, const Case& given, const Matrix& product) {
  const Options& options = problem.options;
  // In terms of Q or Q^H from the left.
  const bool adjoint = options.transpose != options.right;
  const auto turned = [&](Matrix m) {
    if (options.right) m = transposed(m);
    return options.conjugate != adjoint ? conjugated(m) : m;
  };
  const Gauge gauge(turned(given.inputs[2]), problem.dtype);
  gauge.expect_small(gauge.to_scale(turned(product)) -
                         times_q(given.inputs[0], given.inputs[1], gauge.a(), adjoint),
                     "the product");
}

/// The pinned columns come first, in their order. Then each step takes the longest that is left.
void expect_pivoted(const Problem& problem, const Case& given, const std::vector<int>& order,
                    const Matrix& r) {
  int pinned = 0;
  for (int j = 0; j < r.cols && problem.options.pinned; ++j) {
    if (given.inputs[1](j, 0) == 0.0) continue;
    EXPECT_EQ(order[pinned++], j);
  }
  // Norms that are downdated, not computed anew, keep half of their digits.
  const double slack = 1 + accuracy_bound * std::sqrt(epsilon(problem.dtype));
  const double underflow =
      std::ldexp(1.0, std::max(peak_exponent(r), 0) - exponent_range(problem.dtype));
  for (int j = pinned; j < r.cols; ++j) {
    double length = 0;
    for (int k = std::min(j, r.rows - 1); k >= pinned; --k) {
      length = std::hypot(length, std::abs(r(k, j)));
      ASSERT_LE(length, std::abs(r(k, k)) * slack + underflow)
          << "column " << j << " was longer than pivot " << k;
    }
  }
}

/// LAPACK's choice of sign puts tau in the right half of the unit disc about 1.
void expect_lapack_signs(const Matrix& tau, Dtype dtype) {
  const double error = accuracy_bound * epsilon(dtype);
  for (const Number t : tau.entries) {
    ASSERT_TRUE(t == 0.0 || (t.real() >= 1 - error && std::abs(t - 1.0) <= 1 + error)) << t;
  }
}

void expect_qr(const Problem& problem, const Case& given, const std::vector<Matrix>& outputs) {
  const Options& options = problem.options;
  const Matrix& a = given.inputs[0];
  const int k = std::min(a.rows, a.cols);
  const auto order = options.pivoting ? indices(outputs.back()) : after_swaps({}, a.cols);
  ASSERT_TRUE(is_permutation(order)) << testing::PrintToString(order);

  const Matrix r = options.packed ? triangle(tabulate(k, a.cols, outputs[0]), true)
                                  : outputs[options.vectors ? 1 : 0];
  expect_zero_below(r, 0);
  for (int i = 0; i < k; ++i) ASSERT_EQ(r(i, i).imag(), 0) << "on R's diagonal at " << i;
  if (options.pivoting) expect_pivoted(problem, given, order, r);

  const Gauge gauge(tabulate(a.rows, a.cols, [&](int i, int j) { return a(i, order[j]); }),
                    problem.dtype);
  if (options.packed) expect_lapack_signs(outputs[1], problem.dtype);
  if (options.packed || options.vectors) {
    const Matrix q = options.packed ? first_columns_of_q(outputs[0], outputs[1], k) : outputs[0];
    gauge.expect_small(gauge.a() - q * gauge.to_scale(r), "A P - Q R");
    gauge.expect_orthonormal(q, "Q");
  } else {
    const Matrix s = gauge.to_scale(r);
    gauge.expect_small(scaled(adjoint(gauge.a()) * gauge.a() - adjoint(s) * s,
                              -std::ilogb(1 + norm(adjoint(gauge.a())))),
                       "A^H A - R^H R");
  }
}

}  // namespace

void expect_qr_result(const Problem& problem, const Case& given, const Result& result) {
  EXPECT_EQ(result.info, info_ok);
  const Matrix& first = result.outputs[0];
  if (problem.operation == Operation::qr) {
    expect_qr(problem, given, result.outputs);
  } else if (problem.operation == Operation::apply_q) {
    expect_product(problem, given, first);
  } else {
    const Matrix q = first_columns_of_q(given.inputs[0], given.inputs[1], first.cols);
    Gauge(q, problem.dtype).expect_small(first - q, "Q");
  }
}

}  // namespace shoal::test
