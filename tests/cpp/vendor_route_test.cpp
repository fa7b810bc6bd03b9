// What is particular to the vendor route on a GPU: its choices of routines, streams and threads.
#include <atomic>
#include <future>

#include "api/tuned_plans.hpp"
#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/inputs.hpp"
#include "support/vendor_routes.hpp"

namespace shoal::test {
namespace {

using enum Operation;
using Cases = std::vector<Case>;

bool iterates(const Problem& problem) {
  return problem.operation == eig || problem.operation == eigh || problem.operation == svd;
}

Cases cases_for(const Problem& problem) {
  if (!iterates(problem)) return hard_cases(problem);
  const int rows = static_cast<int>(problem.rows);
  Cases cases;
  for (const auto& [name, a] :
       problem.operation == eig
           ? hard_matrices(rows, problem.dtype)
           : hard_spectral_matrices(problem.operation, rows, static_cast<int>(problem.cols),
                                    problem.dtype)) {
    cases.push_back({name, {a}});
  }
  return cases;
}

class Vendor : public RouteTest {
 protected:
  /// On every `step`th hard case, by a plan that names the `routine`. With no `tuning`, the
  /// table's.
  void expect_solved(Problem problem, const std::string& routine,
                     const std::optional<vendor::Tuning>& tuning, std::size_t step) {
    const Cases all = cases_for(problem);
    Cases cases;
    for (std::size_t k = turn_++ % step; k < all.size(); k += step) cases.push_back(all[k]);
    problem.batch = std::ssize(cases);
    problem.backend = Backend::vendor;
    const Plan plan = tuning ? plan_vendor(problem, GetParam().device, *tuning)
                             : shoal::plan(problem, GetParam().device);
    SCOPED_TRACE(describe(problem) + " by " + plan.kernel);
    EXPECT_NE(plan.kernel.find(routine), std::string::npos);
    if (tuning) {
      EXPECT_EQ(plan.kernel.ends_with(" streams"), tuning->streams > 1 && problem.batch > 1);
    }
    EXPECT_FALSE(plan.capturable);
    const auto results = run_cases(plan, cases);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      SCOPED_TRACE(cases[k].name);
      if (iterates(problem)) {
        expect_solution(problem, cases[k].inputs[0], results[k]);
      } else {
        expect_direct_result(problem, cases[k], results[k]);
      }
    }
  }

  static std::vector<std::pair<Problem, std::string>> problems(Dtype dtype, int n) {
    return {{{eig, dtype, 1, n, n}, "geev"},
            {{eigh, dtype, 1, n, n}, "syev"},
            {{svd, dtype, 1, n + 3, n}, "gesvd"},
            {direct_problem(cholesky, dtype, n, n, {}, 0), "potrf"},
            {direct_problem(solve, dtype, n, n, {.factors = true}, 5), "getrf, trsm"},
            {direct_problem(qr, dtype, n + 3, n, {}, 0), "geqrf, orgqr"},
            {direct_problem(apply_q, dtype, n + 3, n, {}, 5), "ormqr"}};
  }

 private:
  std::atomic<std::size_t> turn_ = 0;
};

TEST_P(Vendor, SolvesOnSeveralStreams) {
  for (const Dtype dtype : {Dtype::float32, Dtype::complex128}) {
    for (const auto& [problem, routine] : problems(dtype, emulated() ? 5 : 40)) {
      expect_solved(problem, routine, vendor::Tuning{.streams = 2}, emulated() ? 3 : 2);
    }
  }
}

TEST_P(Vendor, SolvesByTheRoutinesForLargeMatrices) {
  const int n = emulated() ? 5 : 40;
  for (const Dtype dtype : all_dtypes) {
    const std::size_t step = emulated() ? 8 : 2;
    expect_solved({svd, dtype, 1, n + 2, n}, "gesvdp", vendor::Tuning{.streams = 2, .polar = true},
                  step);
    expect_solved({svd, dtype, 1, n, n + 2, {.full = true}}, "gesvdp",
                  vendor::Tuning{.polar = true}, step);
    expect_solved({svd, dtype, 1, n + 2, n, {.vectors = false}}, "gesvdp",
                  vendor::Tuning{.polar = true}, step);
    expect_solved({eigh, dtype, 1, n, n}, "syevBatched", vendor::Tuning{.batched = true}, step);
  }
}

TEST_P(Vendor, SolvesLargeMatricesAsTheTableSays) {
  if (emulated()) GTEST_SKIP() << "for routes at full speed";
  for (const Dtype dtype : {Dtype::float64, Dtype::complex64}) {
    for (const auto& [problem, routine] : problems(dtype, 270)) {
      expect_solved(problem, routine, std::nullopt, iterates(problem) ? 13 : 6);
    }
  }
}

TEST_P(Vendor, KeepsTheLibrarysResultsForAnOrdinaryMatrixAndMendsOthers) {
  for (auto [problem, routine] : problems(Dtype::float32, 9)) {
    if (!iterates(problem)) continue;
    SCOPED_TRACE(routine);
    const Matrix a = random_matrix(static_cast<int>(problem.rows), 9, problem.dtype, 1);
    const Cases ordinary{{"random", {problem.operation == eigh ? hermitian(a) : a}}};
    problem.backend = Backend::native;
    EXPECT_FALSE(same_bits(run_cases(plan_vendor(problem, GetParam().device, {}), ordinary)[0],
                           run_cases(plan(problem, GetParam().device), ordinary)[0]));
    if (problem.operation != eig) expect_solved(problem, routine, vendor::Tuning{.polar = true}, 1);
  }
}

TEST_P(Vendor, ServesManyThreadsAtOnce) {
  std::vector<std::future<void>> threads;
  for (const auto& one : problems(Dtype::float64, emulated() ? 3 : 20)) {
    threads.push_back(std::async(std::launch::async, [this, one] {
      for (const int streams : {1, 2})
        expect_solved(one.first, one.second, vendor::Tuning{streams}, 5);
    }));
  }
  for (auto& thread : threads) thread.get();
}

TEST_P(Vendor, SaysWhatItCannotDo) {
  const std::pair<Problem, std::string> refusals[] = {
      {{eig, Dtype::float32, 1, 4, 4, {.left = true}}, "left eigenvectors"},
      {{qr, Dtype::float32, 1, 4, 4, {.pivoting = true}}, "pivoted QR"},
      {{schur, Dtype::float32, 1, 4, 4}, "no routine"},
      {{cholesky, Dtype::float32, 1, 50000, 50000}, "2^31 entries"}};
  for (auto [problem, reason] : refusals) {
    try {
      problem.backend = Backend::vendor;
      plan(problem, GetParam().device);
      ADD_FAILURE() << describe(problem);
    } catch (const Error& error) {
      const std::string message = error.what();
      EXPECT_EQ(error.status(), Status::unavailable);
      EXPECT_TRUE(message.starts_with(name(problem.operation))) << message;
      EXPECT_NE(message.find(reason), std::string::npos) << message;
    }
  }
}

std::vector<Route> vendor_routes() {
  std::vector<Route> list;
  for (const Route& table : table_routes()) add_vendor_route(list, table);
  return list;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Vendor);
INSTANTIATE_TEST_SUITE_P(, Vendor, testing::ValuesIn(vendor_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
