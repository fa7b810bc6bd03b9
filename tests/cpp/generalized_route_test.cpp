// The generalized eigh on every route.
#include "derived.hpp"

namespace shoal::test {
namespace {

Problem problem_of(int n, Dtype dtype, const Options& options = {}) {
  return {Operation::generalized_eigh, dtype, 1, n, n, options};
}

/// With eigenvalues between 1 and about 5.
Matrix definite(int n, Dtype dtype, unsigned seed) {
  const Matrix g = random_matrix(n, dtype, seed);
  const Matrix square = g * adjoint(g);
  return tabulate(n, n, [&](int i, int j) { return square(i, j) / (1.0 * n) + Number(i == j); });
}

Case make_case(const Problem& problem, const std::string& name, const Matrix& a, const Matrix& b) {
  const bool upper = problem.options.upper;
  return {name,
          {rounded(only_triangle(a, upper), problem.dtype),
           rounded(only_triangle(b, upper), problem.dtype)}};
}

Case random_case(const Problem& problem, unsigned seed) {
  const auto n = static_cast<int>(problem.rows);
  return make_case(problem, "random", hermitian(random_matrix(n, problem.dtype, seed)),
                   definite(n, problem.dtype, seed + 100));
}

/// For a well-conditioned b.
void expect_eigenpairs(const Problem& problem, const std::vector<Matrix>& inputs,
                       const Result& result) {
  const auto whole = [&](const Matrix& m) {
    return hermitian(problem.options.upper ? adjoint(m) : m);
  };
  ASSERT_EQ(result.info, info_ok);
  const Gauge gauge(whole(inputs[0]), problem.dtype);
  const int half = peak_exponent(whole(inputs[1])) / 2;
  const Matrix b = scaled(whole(inputs[1]), -2 * half);
  const Matrix w = scaled(result.outputs[0], 2 * half - peak_exponent(whole(inputs[0])));
  const Matrix v = scaled(result.outputs[1], half);
  EXPECT_TRUE(std::ranges::is_sorted(w.entries, {}, [](Number value) { return value.real(); }));
  gauge.expect_small(gauge.a() * v - b * v * diagonal(w), "A V - B V W");
  EXPECT_LE(norm(adjoint(v) * b * v - identity(v.cols)), accuracy_bound * gauge.unit());
  expect_phases(v, problem.dtype);
}

class DerivedGeneralized : public Derived {
 protected:
  static void check(const Problem& problem, const std::vector<Case>& cases,
                    const Placement& placement = {}) {
    expect_all(
        problem, cases, GetParam().backend == Backend::vendor ? "eigh: LAPACK" : "; eigh: ",
        [&](const auto& inputs, const Result& result) {
          expect_eigenpairs(problem, inputs, result);
        },
        placement);
  }
};

TEST_P(DerivedGeneralized, SolvesHardProblemsAtAnyScale) {
  int turn = 0;
  for (const Dtype dtype : dtypes()) {
    for (const int n : {1, 2, 4, 9, slow() ? 3 : 30}) {
      const Problem problem = problem_of(n, dtype, {.upper = ++turn % 2 == 0});
      const Matrix b = definite(n, dtype, 1);
      std::vector<Case> cases;
      for (const auto& [name, a] : hard_spectral_matrices(Operation::eigh, n, n, dtype)) {
        cases.push_back(make_case(problem, name, a, b));
      }
      const Matrix a = hermitian(random_matrix(n, dtype, 2));
      const int far = exponent_range(dtype) - 8;
      for (const auto& [of_a, of_b] : {std::pair{far, far}, {-far, -far}, {0, far}, {0, -far}}) {
        cases.push_back(make_case(problem, "scaled", scaled(a, of_a), scaled(b, of_b)));
      }
      check(problem, affordable(cases, turn),
            {.output = turn % 3 == 0 ? Order::columns : Order::rows});
    }
  }
}

TEST_P(DerivedGeneralized, SharesAWorkspaceBetweenItsStages) {
  if (emulated()) GTEST_SKIP() << "the stages have tests of their own on the emulated lanes";
  const Problem problem = problem_of(slow() ? 60 : 130, Dtype::complex128, {.upper = true});
  EXPECT_GT(native_workspace_per_matrix(problem), 0);
  check(problem, {random_case(problem, 1), random_case(problem, 2)});
}

TEST_P(DerivedGeneralized, QuickRepeatsItsBitsWithOrWithoutVectors) {
  for (const Dtype dtype : all_dtypes) {
    Problem problem = problem_of(5, dtype, {.upper = is_single_precision(dtype)});
    const std::vector cases{random_case(problem, 1), random_case(problem, 2)};
    check(problem, cases);
    expect_repeatable(problem, cases);
    const Matrix w = run_cases(plan_for(problem, 2), cases)[1].outputs[0];
    problem.options.vectors = false;
    const Result alone = run_cases(plan_for(problem, 2), cases)[1];
    EXPECT_LE(norm(alone.outputs[0] - w), accuracy_bound * 5 * epsilon(dtype) * norm(w));
    EXPECT_EQ(alone.info, info_ok);
  }
}

TEST_P(DerivedGeneralized, QuickNamesTheStageThatFailed) {
  for (const Options options : {Options{}, Options{.vectors = false, .upper = true}}) {
    const Problem problem = problem_of(6, Dtype::float64, options);
    std::vector cases(5, random_case(problem, 1));
    cases[0].inputs[1](2, 2) = -1;
    cases[1].inputs[0](0, 0) = std::numeric_limits<double>::infinity();
    cases[2].inputs[0](1, 1) = cases[2].inputs[1](4, 4) = quiet_nan;
    cases[3].inputs = {identity(6), identity(6)};
    cases[3].inputs[0](0, 1) = cases[3].inputs[0](1, 0) = quiet_nan;
    const auto results = run_cases(plan_for(problem, cases.size()), cases);
    const std::int32_t expected[] = {3, info_not_finite, 5, info_not_finite, info_ok};
    for (std::size_t k = 0; k < cases.size(); ++k) {
      EXPECT_EQ(results[k].info, expected[k]);
      EXPECT_EQ(is_all_nan(results[k].outputs[0]), expected[k] != info_ok);
      EXPECT_EQ(is_all_nan(results[k].outputs[options.vectors ? 1 : 0]), expected[k] != info_ok);
    }
  }
  const Problem empty = problem_of(0, Dtype::float32);
  EXPECT_EQ(run_cases(plan_for(empty, 1), {random_case(empty, 1)})[0].info, info_ok);
}

INSTANTIATE_TEST_SUITE_P(, DerivedGeneralized, testing::ValuesIn(routes_with_lapack()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
