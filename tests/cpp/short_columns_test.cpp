// The kernels that the LAPACK route has for short columns, in place of LAPACK's and BLAS's own.
#include "linalg/lapack/reflectors.hpp"
#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

class ShortColumns : public testing::Test {
 protected:
  void SetUp() override {
    const LibraryStatus& status = external::lapack().status();
    if (!status.found) GTEST_SKIP() << status.detail;
  }

  /// For one matrix, so that the SIMD tier leaves it alone.
  static Plan plan_with_reflectors(const Problem& problem) {
    Plan chosen = plan(problem, {});
    EXPECT_TRUE(chosen.kernel.ends_with(lapack::with_simd_reflectors)) << chosen.kernel;
    return chosen;
  }

  static void expect_hard_cases(const Plan& chosen, const Placement& placement = {}) {
    SCOPED_TRACE(describe(chosen.problem));
    for (const Case& one : hard_cases(chosen.problem))
      expect_direct_result(chosen.problem, one, run_cases(chosen, {one}, placement)[0]);
  }
};

// With vectors of 32 bytes, 35 columns are more than a strip of any dtype.
TEST_F(ShortColumns, FactorFormAndApplyQ) {
  using enum Operation;
  for (const Dtype dtype : all_dtypes) {
    for (const Operation operation : {qr, householder_product, apply_q}) {
      for (const Options& options : every_option(operation)) {
        Problem problem = direct_problem(operation, dtype, 37, 35, options, 35);
        problem.backend = Backend::automatic;
        expect_hard_cases(plan_with_reflectors(problem));
      }
    }
    expect_hard_cases(plan_with_reflectors({qr, dtype, 1, 10, 70}));
  }
}

TEST_F(ShortColumns, TransformEigenvectorsBack) {
  for (const Dtype dtype : all_dtypes) {
    const Problem problem{Operation::eigh, dtype, 1, 35, 35};
    const Plan chosen = plan_with_reflectors(problem);
    for (const auto& [name, a] : hard_spectral_matrices(Operation::eigh, 35, 35, dtype)) {
      SCOPED_TRACE(name);
      expect_solution(problem, a, run_on(chosen, {a})[0]);
    }
  }
}

TEST_F(ShortColumns, SubstituteWithEachRemainderOfABlock) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    for (const int n : {8, 9, 14, 19}) {
      for (const Options& options : every_option(Operation::solve_triangular)) {
        Problem problem = direct_problem(Operation::solve_triangular, dtype, n, n, options, 1);
        problem.backend = Backend::vendor;
        expect_hard_cases(plan(problem, {}));
      }
    }
  }
}

TEST_F(ShortColumns, LeaveTheVendorsBackEndItsOwnReflectors) {
  const Problem problem{Operation::qr, Dtype::float64, 1, 37, 35, {}, Backend::vendor};
  EXPECT_EQ(plan(problem, {}).kernel, "LAPACK dgeqrf");
}

}  // namespace
}  // namespace shoal::test
