// What the tests of the matrix functions share.
#pragma once

#include <cmath>

#include "derived.hpp"

namespace shoal::test {

inline Matrix combination(Number x, const Matrix& a, Number y, const Matrix& b) {
  return tabulate(a.rows, a.cols, [&](int i, int j) { return x * a(i, j) + y * b(i, j); });
}

/// Eigenvalues within about `radius` of `centre`.
inline Matrix disk_matrix(int n, Dtype dtype, unsigned seed, double centre, double radius) {
  const double spread = std::sqrt(n * (is_complex(dtype) ? 2.0 : 1.0)) + 1;
  return rounded(combination(radius / spread, random_matrix(n, dtype, seed), centre, identity(n)),
                 dtype);
}

/// By a plain Taylor series, for a matrix of a modest norm.
inline Matrix exponential(const Matrix& a) {
  const int squarings = std::max(std::ilogb(norm(a) + 1) - 1, 0);
  Matrix sum = identity(a.rows);
  for (int k = 34; k > 0; --k)
    sum = combination(1, identity(a.rows), std::ldexp(1.0 / k, -squarings), a * sum);
  for (int k = 0; k < squarings; ++k) sum = sum * sum;
  return sum;
}

/// Contract 4, for a problem of this `condition`.
inline void expect_near(const Matrix& found, const Matrix& expected, Dtype dtype,
                        double condition = 1) {
  EXPECT_LE(norm(found - expected),
            30 * std::max(found.rows, found.cols) * epsilon(dtype) * condition * norm(expected));
}

/// For suites whose variants on LAPACK's route are its own.
class MatrixFunctions : public Derived {
 protected:
  static constexpr const char* blas_products = "products by LAPACK";

  static bool by_lapack() { return GetParam().backend == Backend::vendor; }
  static Backend backend() { return by_lapack() ? Backend::vendor : Backend::native; }
};

/// Runs the cases, and after them one whose first input has a NaN. `check(inputs, outputs)` gets
/// each of the others.
template <class Check>
void expect_solved(const Plan& plan, std::vector<Case> cases, const std::string& kernel,
                   const Check& check) {
  SCOPED_TRACE(describe(plan.problem) + " by " + plan.kernel);
  EXPECT_NE(plan.kernel.find(kernel), std::string::npos) << kernel;
  cases.push_back(cases.front());
  cases.back().inputs[0](0, 0) = quiet_nan;
  const std::vector<Result> results = run_cases(plan, cases, {.padding = 1});
  for (std::size_t k = 0; k + 1 < cases.size(); ++k) {
    EXPECT_EQ(results[k].info, 0) << k;
    check(cases[k].inputs, results[k].outputs);
  }
  EXPECT_EQ(results.back().info, has_info(plan.problem.operation) ? info_not_finite : 0);
  EXPECT_TRUE(has_nan(results.back().outputs[0]));
}

}  // namespace shoal::test
