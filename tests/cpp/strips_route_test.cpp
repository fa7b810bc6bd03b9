// Cholesky, LU and the reflectors by strips, at the sizes that reach all their parts.
#include "api/tuned_plans.hpp"
#include "linalg/strips/job.hpp"
#include "linalg/strips/tuning.hpp"
#include "support/direct_fixture.hpp"

namespace shoal::test {
namespace {

using enum Operation;

class Strips : public Direct {
 protected:
  static constexpr blocked::Tuning by_strips{.pipelined_panel = 0};

  void SetUp() override {
    Direct::SetUp();
    if (!IsSkipped() && !device_properties(GetParam().device).fp64_tensor_cores)
      GTEST_SKIP() << "strips need tensor cores";
  }

  /// Rows that end within the first tile of a last warp.
  static int rows_for(int warps, Dtype dtype) {
    return (warps - 1) * strips::warp_tiles(is_complex(dtype)) * strips::side + 5;
  }

  static Plan plan_by_strips(const Problem& problem) {
    const Device device = GetParam().device;
    const blocked::Schedule schedule{device, device_properties(device), problem.batch, by_strips};
    const blocked::Matrices a =
        blocked::matrices_of(Output{}, problem.dtype, problem.rows, problem.cols);
    Plan plan = factorization_of(problem).plan_blocked(problem, device, by_strips);
    if (problem.operation == cholesky) {
      EXPECT_EQ(plan.kernel, "blocked Cholesky by strips");
    } else {
      EXPECT_TRUE(
          (problem.operation == lu_factor ? strips::suits_lu : strips::suits_qr)(schedule, a));
    }
    return plan;
  }

  void expect_solved_by_strips(Problem problem) {
    Cases cases = some_of(emulated() ? 1 : 40, hard_cases(problem));
    if (!emulated()) cases.push_back(random_case(problem, 1));
    problem.batch = std::ssize(cases);
    const Placement placement = any_placement();
    const auto results = run_cases(plan_by_strips(problem), cases, placement);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      SCOPED_TRACE(describe(problem) + "; " + describe(placement) + "; " + cases[k].name);
      expect_direct_result(problem, cases[k], results[k]);
    }
  }
};

TEST_P(Strips, QuicklyFactorsCholeskyInSeveralBands) {
  int turn = 0;
  for (const Dtype dtype : all_dtypes) {
    const int n = rows_for(on_real_gpu() ? 4 : 2, dtype) + (turn++ % 2 == 0 ? 8 : 16);
    expect_solved_by_strips(direct_problem(cholesky, dtype, n, n, {.upper = turn % 3 == 1}, 0));
  }
}

// A wide matrix's last step is the first of its strip, and later strips have none.
TEST_P(Strips, QuicklyFactorsTallAndWideMatrices) {
  for (const Operation operation : {lu_factor, qr}) {
    int turn = 0;
    for (const Dtype dtype : all_dtypes) {
      const int rows = rows_for(turn++ % 2 == 0 ? 2 : 5, dtype);
      expect_solved_by_strips(direct_problem(operation, dtype, rows, emulated() ? 19 : 35, {}, 0));
      expect_solved_by_strips(direct_problem(operation, dtype, 21, 35, {}, 0));
    }
  }
}

TEST_P(Strips, QuicklyAppliesReflectorsInEitherOrder) {
  int turn = 0;
  for (const Dtype dtype : all_dtypes) {
    const bool adjoint = turn++ % 2 == 0;
    const Options options{.transpose = adjoint, .conjugate = adjoint};
    expect_solved_by_strips(direct_problem(apply_q, dtype, rows_for(2, dtype), 21, options, 19));
  }
}

// The first 16 reflectors are too long, and go by products of matrices.
TEST_P(Strips, QuicklyTakesOnlyTheShortReflectors) {
  constexpr blocked::Tuning tuning{.reflectors = 8, .strip_rows = 25};
  int turn = 0;
  for (const auto& [operation, options] :
       std::vector<std::pair<Operation, Options>>{{apply_q, {}},
                                                  {apply_q, {.transpose = true, .conjugate = true}},
                                                  {householder_product, {}}}) {
    Problem problem = direct_problem(operation, all_dtypes[turn++], 39, 35, options, 5);
    problem.batch = 1;
    const Case given = random_case(problem, turn);
    const auto result_with = [&](const blocked::Tuning& chosen) {
      return run_cases(factorization_of(problem).plan_blocked(problem, GetParam().device, chosen),
                       {given})
          .front();
    };
    const Result result = result_with(tuning);
    expect_direct_result(problem, given, result);
    EXPECT_FALSE(same_bits(result, result_with({.reflectors = 8, .strip_rows = 0})));
  }
}

TEST_P(Strips, FillsTheLargestBlock) {
  if (!on_real_gpu()) GTEST_SKIP() << "too slow on the emulated lanes";
  for (const Operation operation : {lu_factor, qr}) {
    for (const Dtype dtype : all_dtypes) {
      const int rows = rows_for(strips::max_warps + 1, dtype) - 5;
      expect_solved_by_strips(direct_problem(operation, dtype, rows, 50, {}, 0));
    }
  }
}

// Its two copies are in different warps, and the pivot comes from an earlier strip. A complex
// multiplier is not exactly 1.
TEST_P(Strips, QuicklyCancelsARepeatedRowExactly) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    const int n = rows_for(2, dtype);
    Problem problem = direct_problem(lu_factor, dtype, n, n, {}, 0);
    problem.batch = 1;
    Case given = random_case(problem, 3);
    Matrix& a = given.inputs[0];
    a(2, 3) = 64;
    for (int j = 0; j < n; ++j) a(19, j) = a(2, j);
    EXPECT_EQ(run_cases(plan_by_strips(problem), {given}).front().info, n) << name(dtype);
  }
}

// The last window is not whole.
TEST_P(Strips, GivesTheSameBitsInEveryWindow) {
  if (!on_real_gpu()) GTEST_SKIP() << "too slow on the emulated lanes";
  for (const Operation operation : {cholesky, lu_factor, qr}) {
    Problem problem = direct_problem(operation, Dtype::complex64, 70, 70, {}, 0);
    problem.batch = 7 * device_properties(GetParam().device).processors + 1;
    const Case given = random_case(problem, 5);
    const auto results = run_cases(plan_by_strips(problem), Cases(problem.batch, given));
    expect_direct_result(problem, given, results.back());
    for (const Result& result : results) ASSERT_TRUE(same_bits(result, results.back()));
  }
}

INSTANTIATE_TEST_SUITE_P(, Strips, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
