// Eliminations whose steps leave the dtype's range though their results do not, and what a Cholesky
// factorization that fails leaves behind.
#include <cmath>
#include <numbers>

#include "support/direct_fixture.hpp"

namespace shoal::test {
namespace {

using enum Operation;

class DirectRange : public Direct {
 protected:
  Problem square(Operation operation, Dtype dtype, const Options& options = {}) {
    const int n = one_of<int>({2, 5, 19});
    return served(direct_problem(operation, dtype, n, n, options, 2));
  }

  /// The identity with `corner` in its last two rows and columns.
  static Matrix bordered(const Problem& problem, const Matrix& corner) {
    const int n = static_cast<int>(problem.rows);
    return tabulate(n, n, [&](int i, int j) {
      return std::min(i, j) >= n - 2 ? corner(i - n + 2, j - n + 2) : Number{i == j ? 1.0 : 0.0};
    });
  }

  static void expect_near(const Matrix& found, const Matrix& expected, Dtype dtype) {
    EXPECT_LE(norm(found - expected), accuracy_bound * epsilon(dtype) * norm(expected))
        << name(dtype) << ", " << found.rows << " rows";
  }
};

TEST_P(DirectRange, QuicklyEliminatesWithoutOverflow) {
  for (const Dtype dtype : dtypes()) {
    const int exponent = exponent_range(dtype) + 1;
    const Matrix corner = scaled({{1, 1}, {-1, 1}}, exponent);
    Problem problem = square(solve, dtype);
    const int n = static_cast<int>(problem.rows);
    const int sides = static_cast<int>(problem.right_hand_sides);
    const Matrix x = tabulate(n, sides, [&](int i, int) { return i == n - 2 ? 0 : 1; });
    Matrix a = bordered(problem, corner);
    expect_near(results_of(problem, {{"", {a, a * x}}})[0].outputs[0], x, dtype);

    problem = square(slogdet, dtype);
    const Result logarithm = results_of(problem, {{"", {bordered(problem, corner)}}})[0];
    expect_near(logarithm.outputs[0], {{1}}, dtype);
    expect_near(logarithm.outputs[1], {{(2 * exponent + 1) * std::numbers::ln2}}, dtype);

    problem = square(inv, dtype);
    a = bordered(problem, corner);
    expect_near(a * results_of(problem, {{"", {a}}})[0].outputs[0], identity(a.rows), dtype);
  }
}

TEST_P(DirectRange, QuicklyKeepsAMultiplierThatWouldUnderflow) {
  for (const Dtype dtype : dtypes()) {
    const double huge = std::ldexp(1.0, exponent_range(dtype) * 2 / 3);
    const Problem problem = square(det, dtype);
    const Matrix a = bordered(problem, {{huge, huge}, {1 / huge, 0}});
    expect_near(results_of(problem, {{"", {a}}})[0].outputs[0], {{-1}}, dtype);
  }
}

TEST_P(DirectRange, QuicklyScalesRowsFromBothEndsOfTheRange) {
  for (const Dtype dtype : dtypes()) {
    // Pairs of rows, the largest and the smallest in turn, each with the determinant -1.
    const auto matrix = [&](const Problem& problem) {
      const int n = static_cast<int>(problem.rows);
      return tabulate(n, n, [&](int i, int j) -> Number {
        if (i >= n / 2 * 2) return i == j ? 1 : 0;
        const int exponent = i % 2 == 0 ? exponent_range(dtype) : -exponent_range(dtype);
        return i / 2 == j / 2 && (i % 2 == 1 || i != j) ? std::ldexp(1.0, exponent) : 0;
      });
    };
    for (const bool factors : {false, true}) {
      Problem problem = square(det, dtype, {.factors = factors});
      expect_near(results_of(problem, {{"", {matrix(problem)}}})[0].outputs[0],
                  {{problem.rows / 2 % 2 == 0 ? 1.0 : -1.0}}, dtype);

      problem = square(solve, dtype, {.factors = factors});
      const Matrix a = matrix(problem);
      const Matrix x = tabulate(a.rows, static_cast<int>(problem.right_hand_sides),
                                [](int, int j) { return j % 2 == 0 ? 1 : -1; });
      expect_near(results_of(problem, {{"", {a, a * x}}})[0].outputs[0], x, dtype);
    }
  }
}

TEST_P(DirectRange, QuicklyScalesAMatrixWhoseFactorsAreReturnedToo) {
  for (const Dtype dtype : dtypes()) {
    const Problem problem = square(solve, dtype, {.factors = true});
    const int n = static_cast<int>(problem.rows);
    const Matrix x = tabulate(n, static_cast<int>(problem.right_hand_sides),
                              [&](int i, int) { return i == n - 2 ? 0 : 1; });
    const Matrix a = bordered(problem, scaled({{1, 1}, {-1, 1}}, exponent_range(dtype) + 1));
    expect_near(results_of(problem, {{"", {a, a * x}}})[0].outputs[0], x, dtype);

    // Rows and columns of their own scales, whose factors are in range.
    const Problem small = square(det, dtype, {.factors = true});
    const int last = static_cast<int>(small.rows) - 1;
    const double huge = std::ldexp(1.0, exponent_range(dtype) / 2);
    const Result result =
        results_of(small, {{"", {bordered(small, {{1, 3 / huge}, {huge, 1}})}}})[0];
    expect_near(result.outputs[0], {{-2}}, dtype);
    const Matrix& lu = result.outputs[1];
    EXPECT_EQ(indices(result.outputs[2])[last - 1], last);
    EXPECT_EQ(lu(last - 1, last - 1), huge);
    EXPECT_EQ(lu(last - 1, last), 1.0);
    EXPECT_EQ(lu(last, last - 1), 1 / huge);
    EXPECT_EQ(lu(last, last), 2 / huge);
  }
}

TEST_P(DirectRange, QuicklyReflectsColumnsWhoseNormIsNearTheLargestNumber) {
  for (const Dtype dtype : dtypes()) {
    // Equal columns of norm 15/16 of the largest number, which a reflector first nearly doubles.
    const int exponent = exponent_range(dtype) - 2;
    const auto columns = [&](const Problem& problem, std::int64_t cols) {
      return tabulate(static_cast<int>(problem.rows), static_cast<int>(cols),
                      [](int i, int) { return i < 2 ? 12 - 3 * i : 0; });
    };
    for (const bool pivoting : {false, true}) {
      const Problem problem = square(qr, dtype, {.pivoting = pivoting});
      const Matrix a = columns(problem, problem.cols);
      const Result result = results_of(problem, {{"", {scaled(a, exponent)}}})[0];
      expect_near(result.outputs[0] * scaled(result.outputs[1], -exponent), a, dtype);
    }
    const Problem problem = square(apply_q, dtype);
    Case given = random_case(problem, 1);
    given.inputs[0] =
        tabulate(given.inputs[0].rows, given.inputs[0].cols, [](int, int) { return 0; });
    given.inputs[1] = tabulate(given.inputs[1].rows, 1, [](int, int) { return 2; });
    const Matrix c = columns(problem, problem.right_hand_sides);
    given.inputs[2] = scaled(c, exponent);
    const Matrix negated = tabulate(
        c.rows, c.cols, [&](int i, int j) { return i < problem.reflectors ? -c(i, j) : c(i, j); });
    expect_near(scaled(results_of(problem, {given})[0].outputs[0], -exponent), negated, dtype);
  }
}

TEST_P(DirectRange, QuicklySubstitutesWithoutOverflow) {
  for (const Dtype dtype : dtypes()) {
    const Problem problem = square(solve_triangular, dtype);
    const int n = static_cast<int>(problem.rows);
    const int sides = static_cast<int>(problem.right_hand_sides);
    const double huge = std::ldexp(1.0, exponent_range(dtype) + 1);
    const Matrix a = bordered(problem, {{1, 0}, {-1, 4}});
    const Matrix b = tabulate(n, sides, [&](int i, int) { return i < n - 2 ? 0 : huge; });
    const Matrix x = tabulate(n, sides, [&](int i, int j) { return b(i, j) / a(i, i).real(); });
    Matrix expected = scaled(x, -4);
    for (int j = 0; j < sides; ++j) expected(n - 1, j) *= 2;
    expect_near(scaled(results_of(problem, {{"", {a, b}}})[0].outputs[0], -4), expected, dtype);
  }
}

TEST_P(DirectRange, QuicklyKeepsItsScaleFromOneTriangleToTheNext) {
  for (const Dtype dtype : dtypes()) {
    const Problem problem = square(cho_solve, dtype);
    const int n = static_cast<int>(problem.rows);
    const int sides = static_cast<int>(problem.right_hand_sides);
    const int exponent = exponent_range(dtype) + 1;
    const Matrix l = bordered(problem, {{1, 0}, {-15, 4}});
    const Matrix b = tabulate(n, sides, [&](int i, int) { return i < n - 2 ? 0 : 1; });
    const Matrix x =
        tabulate(n, sides, [&](int i, int) { return i == n - 2 ? 16 : b(i, 0).real(); });
    const Result result = results_of(problem, {{"", {scaled(l, 3), scaled(b, exponent)}}})[0];
    expect_near(scaled(result.outputs[0], 6 - exponent), x, dtype);
  }
}

TEST_P(DirectRange, QuicklyLeavesThePartOfAFactorThatWasFinished) {
  if (is_gpu_vendor(GetParam())) GTEST_SKIP() << "the vendor leaves no such part";
  for (const Dtype dtype : dtypes()) {
    for (const bool upper : {false, true}) {
      const Problem problem = square(cholesky, dtype, {.upper = upper, .partial = true});
      const int n = static_cast<int>(problem.rows);
      const int failed = 1 + below(n - 1);
      const int pivot = upper ? 0 : -2;
      // Its factor would be a triangle of ones, but for that pivot.
      Matrix a = tabulate(n, n, [](int i, int j) { return std::min(i, j) + 1; });
      a(failed, failed) += pivot - 1;
      Matrix lower =
          triangle(tabulate(n, n, [&](int i, int j) { return j < failed ? 1 : a(i, j); }), false);
      lower(failed, failed) = pivot;
      const Result result = results_of(problem, {{"", {a}}})[0];
      EXPECT_EQ(result.info, failed + 1);
      expect_near(result.outputs[0], upper ? adjoint(lower) : lower, dtype);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, DirectRange, testing::ValuesIn(direct_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
