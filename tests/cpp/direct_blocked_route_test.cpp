// The blocked kernels for triangles and panels, at the sizes that reach all their stages.
#include "api/tuned_plans.hpp"
#include "linalg/cholesky/blocked.hpp"
#include "linalg/pipeline/pipeline.hpp"
#include "support/direct_fixture.hpp"

namespace shoal::test {
namespace {

using enum Operation;
using DirectBlocked = Direct;

// Four bands of rows, in each direction and along either side of the memory.
TEST_P(DirectBlocked, QuicklyStreamsATrianglePastFewRightHandSides) {
  int turn = 0;
  for (const Options& options : std::vector<Options>{{},
                                                     {.upper = true, .unit_diagonal = true},
                                                     {.transpose = true, .conjugate = true},
                                                     {.upper = true, .transpose = true}}) {
    const Dtype dtype = all_dtypes[turn++];
    Problem problem = direct_problem(solve_triangular, dtype, 115, 115, options, 1);
    const Case given = random_case(problem, turn);
    // Blocks that share a processor have a kernel of their own.
    for (const int batch : {1, device_properties(GetParam().device).processors + 1}) {
      problem.batch = batch;
      const Plan plan = plan_on(GetParam(), problem);
      EXPECT_EQ(plan.kernel, "blocked substitution");
      expect_direct_result(problem, given, run_cases(plan, Cases(batch, given)).back());
    }
  }
}

// One right-hand side and several, out of place and, in the second solve with a factor, in place.
TEST_P(DirectBlocked, QuicklyRelaysATriangleFromBlockToBlock) {
  constexpr blocked::Tuning tuning{.streamed_order = 64};
  const int n = on_real_gpu() ? 301 : 101;
  int turn = 0;
  for (const auto& [operation, options] : std::vector<std::pair<Operation, Options>>{
           {solve_triangular, {}},
           {solve_triangular, {.upper = true, .unit_diagonal = true}},
           {solve_triangular, {.transpose = true, .conjugate = true}},
           {cho_solve, {}}}) {
    const Dtype dtype = all_dtypes[turn++];
    Problem problem = direct_problem(operation, dtype, n, n, options, 1 + turn % 2);
    problem.batch = 2;
    const Case given = random_case(problem, turn);
    const Plan plan = factorization_of(problem).plan_blocked(problem, GetParam().device, tuning);
    const Plan without_relay =
        factorization_of(problem).plan_blocked(problem, GetParam().device, {.streamed_order = n});
    EXPECT_GT(plan.workspace_bytes, without_relay.workspace_bytes);
    for (const Result& result : run_cases(plan, Cases(2, given))) {
      expect_direct_result(problem, given, result);
    }
  }
}

// Panels of several parts, every level of the updates, and a last leaf that ends within a tile.
TEST_P(DirectBlocked, QuicklyFactorsCholeskyByPanels) {
  const Device device = GetParam().device;
  int turn = 0;
  for (const Dtype dtype : all_dtypes) {
    const int leaf = turn++ % 2 == 0 ? 64 : 16;
    const int n = (on_real_gpu() ? 200 : 100) + turn;
    Problem problem = direct_problem(cholesky, dtype, n, n, {.upper = turn % 3 == 1}, 0);
    Cases cases = some_of(emulated() ? 1 : 20, hard_cases(problem));
    cases.push_back(random_case(problem, turn));
    problem.batch = std::ssize(cases);
    const Plan plan = cholesky::plan_blocked(
        problem, device,
        {.triangle = leaf, .fused_rows = INT_MAX, .fused_levels = 2, .strip_rows = 0});
    EXPECT_EQ(plan.kernel,
              device.platform == Platform::cpu ? "blocked Cholesky" : "blocked Cholesky by panels");
    const auto results = run_cases(plan, cases, any_placement());
    for (std::size_t k = 0; k < cases.size(); ++k) {
      SCOPED_TRACE(describe(problem) + "; " + cases[k].name);
      expect_direct_result(problem, cases[k], results[k]);
    }
  }
}

// Several warps, both heights of a lane, several panels, and a last chunk that is not whole.
TEST_P(DirectBlocked, QuicklyPipelinesThePanelsOfLuAndQr) {
  const Device device = GetParam().device;
  if (device.platform == Platform::cpu) GTEST_SKIP() << "a CPU has only the narrow panels";
  int turn = warp_width(GetParam()) / 64;
  for (const Operation operation : {lu_factor, qr}) {
    for (const Dtype dtype : all_dtypes) {
      const bool is_tall = turn++ % 2 == 0;
      const blocked::Tuning tuning{.pipelined_panel = is_single_precision(dtype) ? 18 : 12,
                                   .short_chunk_rows = turn % 4 < 2 ? 0 : 2048,
                                   .strip_rows = 0};
      const int rows = is_tall ? 8 * warp_width(GetParam()) + 3 : 21;
      Problem problem = direct_problem(operation, dtype, rows, is_tall ? 11 : 23, {}, 0);
      Cases cases = some_of(emulated() ? 1 : 100, hard_cases(problem));
      if (!emulated() || !is_tall) cases.push_back(random_case(problem, turn));
      problem.batch = std::ssize(cases);
      const blocked::Schedule schedule{device, device_properties(device), problem.batch, tuning};
      const auto method = operation == qr ? pipeline::Method::qr : pipeline::Method::lu;
      ASSERT_GT(pipeline::panel_width(schedule, method, dtype, rows), 0);
      const Plan plan = factorization_of(problem).plan_blocked(problem, device, tuning);
      const auto results = run_cases(plan, cases, any_placement());
      for (std::size_t k = 0; k < cases.size(); ++k) {
        SCOPED_TRACE(describe(problem) + "; " + cases[k].name);
        expect_direct_result(problem, cases[k], results[k]);
      }
    }
    ++turn;
  }
}

INSTANTIATE_TEST_SUITE_P(, DirectBlocked, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
