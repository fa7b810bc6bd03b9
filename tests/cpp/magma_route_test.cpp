// The MAGMA route: on the library that SHOAL_MAGMA_PATH names, and by default on a mock.
#include <cstdlib>
#include <vector>

#include "external/magma.hpp"
#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

// Before any test can open the libraries.
const bool mocked = std::getenv("SHOAL_MAGMA_PATH") == nullptr &&
                    setenv("SHOAL_MAGMA_PATH", SHOAL_MOCK_MAGMA, 0) == 0;

class Magma : public testing::TestWithParam<Dtype> {
 protected:
  void SetUp() override {
    const Route route = table_routes().back();
    device_ = route.device;
    if (const std::string why = obstacle(route); !why.empty()) GTEST_SKIP() << why;
    const LibraryStatus status = external::magma().status();
    if (mocked && !status.found) GTEST_SKIP() << status.detail;
  }

  void TearDown() override { unsetenv("MOCK_MAGMA_FAULT"); }

  /// The real library works on the GPU only past a few panels.
  static int large_order() { return mocked ? 9 : 150; }

  static Problem eig(int n, const Options& options = {}) {
    return {Operation::eig, GetParam(), 1, n, n, options};
  }

  static Problem qr(int rows, int cols, Options options = {}) {
    options.pivoting = true;
    return {Operation::qr, GetParam(), 1, rows, cols, options};
  }

  static Case random(const Problem& problem, unsigned seed) {
    if (problem.options.pivoting) return random_case(problem, seed);
    return {"random", {random_matrix(static_cast<int>(problem.rows), problem.dtype, seed)}};
  }

  [[nodiscard]] std::vector<Result> solve(Problem problem, const std::vector<Case>& cases,
                                          Backend backend = Backend::magma,
                                          const Placement& placement = {}) const {
    problem.batch = std::ssize(cases);
    problem.backend = backend;
    const Plan chosen = plan(problem, device_);
    EXPECT_EQ(chosen.route, backend);
    EXPECT_EQ(chosen.capturable, backend == Backend::native);
    return run_cases(chosen, cases, placement);
  }

  /// The first case is an ordinary matrix, whose last bits show that MAGMA's results were kept.
  void check(const Problem& problem, const std::vector<Case>& cases,
             const Placement& placement = {}) const {
    SCOPED_TRACE(describe(problem) + ", " + describe(placement));
    const auto results = solve(problem, cases, Backend::magma, placement);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      SCOPED_TRACE(cases[k].name);
      if (problem.options.pivoting) {
        expect_direct_result(problem, cases[k], results[k]);
      } else {
        expect_solution(problem, cases[k].inputs[0], results[k]);
      }
    }
    if (std::min(problem.rows, problem.cols) > 5) {
      const bool declined = problem.options.pinned && !is_complex(problem.dtype);
      EXPECT_EQ(is_native(problem, cases[0], results[0]), declined);
    }
  }

  [[nodiscard]] bool is_native(const Problem& problem, const Case& given,
                               const Result& result) const {
    return same_bits(result, solve(problem, {given}, Backend::native)[0]);
  }

 private:
  Device device_;
};

constexpr Placement awkward{Order::backwards, Order::columns, 3, 0xff, Order::rows, true};

TEST_P(Magma, FindsLeftAndRightVectorsInAnyLayout) {
  for (const int n : {1, 2, large_order()}) {
    for (const int wanted : {0, 1, 2, 3}) {
      const Problem problem = eig(n, {.vectors = wanted % 2 == 1, .left = wanted > 1});
      check(problem, {random(problem, 1), random(problem, 2)}, wanted > 1 ? awkward : Placement{});
    }
  }
}

TEST_P(Magma, SolvesHardEigenproblems) {
  const int n = mocked ? 6 : 100;
  std::vector<Case> cases;
  for (auto& [name, matrix] : hard_matrices(n, GetParam())) {
    // Like LAPACK, it does not check what its balancing costs.
    if (!name.starts_with("graded") && name != "unbalanced") cases.push_back({name, {matrix}});
  }
  check(eig(n, {.left = true}), cases);
}

TEST_P(Magma, GivesEqualEigenvaluesVectorsOfTheirOwn) {
  const Matrix v = solve(eig(5), {{"identity", {identity(5)}}})[0].outputs[1];
  EXPECT_EQ(norm(adjoint(v) * v - identity(5)), 0);
}

TEST_P(Magma, PivotsWithEveryOptionInAnyLayout) {
  const int n = large_order();
  for (const Options& options : every_option(Operation::qr)) {
    if (!options.pivoting) continue;
    for (const auto& [rows, cols] : {std::pair{1, 1}, {n + 9, n}, {n, n + 5}}) {
      const Problem problem = qr(rows, cols, options);
      check(problem, {random(problem, 1), random(problem, 2)}, rows > n ? awkward : Placement{});
    }
  }
}

TEST_P(Magma, PivotsHardMatrices) {
  const Problem problem = qr(large_order() + 2, large_order());
  std::vector<Case> cases = hard_cases(problem);
  cases.insert(cases.begin(), random(problem, 1));
  check(problem, cases);
}

TEST_P(Magma, KeepsANanToItsMatrix) {
  for (const Problem& problem : {eig(7), qr(7, 6)}) {
    std::vector cases(3, random(problem, 1));
    cases[1].inputs[0](3, 2) = NAN;
    const auto results = solve(problem, cases);
    EXPECT_TRUE(same_bits(results[0], solve(problem, {cases[0]})[0]));
    EXPECT_TRUE(same_bits(results[0], results[2]));
    EXPECT_TRUE(has_nan(results[1].outputs[1]));
    if (!problem.options.pivoting) expect_failure(problem, results[1], info_not_finite);
  }
}

TEST_P(Magma, LeavesAFailedOrWrongResultToTheNativeRoute) {
  if (!mocked) GTEST_SKIP() << "needs the mock";
  for (const auto& [fault, problem] :
       {std::pair{"divergence", eig(7)}, {"stale entry", qr(7, 6)}}) {
    setenv("MOCK_MAGMA_FAULT", fault, 1);
    const Case given = random(problem, 1);
    EXPECT_TRUE(is_native(problem, given, solve(problem, {given})[0])) << fault;
  }
}

TEST_P(Magma, ReportsAFaultOfTheLibrary) {
  if (!mocked) GTEST_SKIP() << "needs the mock";
  setenv("MOCK_MAGMA_FAULT", "memory", 1);
  try {
    FAIL() << solve(eig(3), {random(eig(3), 1)})[0].info;
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::device_failure);
    EXPECT_STREQ(error.what(), "MAGMA's geev returned -113: a mock's fault");
  }
}

INSTANTIATE_TEST_SUITE_P(Dtypes, Magma, testing::ValuesIn(all_dtypes),
                         [](const auto& test) { return std::string(name(test.param)); });

}  // namespace
}  // namespace shoal::test
