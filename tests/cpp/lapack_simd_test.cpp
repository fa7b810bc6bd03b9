// The SIMD kernels that the LAPACK routes take in place of LAPACK's and BLAS's own.
#include <cstdlib>
#include <functional>
#include <iostream>

#include "linalg/eig/lapack_route.hpp"
#include "linalg/eig/vector_iteration.hpp"
#include "linalg/lapack/reflectors.hpp"
#include "linalg/lapack/substitution.hpp"
#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

constexpr Placement by_columns{.input = Order::columns, .padding = 1, .barely_aligned = true};

class LapackSimd : public testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    const LibraryStatus& status = external::lapack().status();
    if (!status.found) GTEST_SKIP() << status.detail;
  }

  /// A process chooses its instruction set once, so a lower one needs a process of its own.
  static void on_this_set(const std::function<void()>& body) {
    const auto set = GetParam().instruction_set.value_or(simd::InstructionSet::baseline);
    if (set == simd::widest_instruction_set()) {
      body();
      return;
    }
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(run_and_exit(set, body), testing::ExitedWithCode(0), "finished");
  }

  [[noreturn]] static void run_and_exit(simd::InstructionSet set,
                                        const std::function<void()>& body) {
    setenv("SHOAL_SIMD", std::string(simd::name(set)).c_str(), 1);
    EXPECT_EQ(simd::instruction_set(), set);
    body();
    const auto& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int k = 0; k < result.total_part_count(); ++k) std::cerr << result.GetTestPartResult(k);
    std::cerr << "finished";  // LAPACK too exits with 0, at an illegal argument
    std::exit(HasFailure() ? 1 : 0);
  }

  /// For one matrix, so that the SIMD tier leaves it alone.
  static Plan plan_with(const char* suffix, Problem problem) {
    problem.backend = Backend::automatic;
    Plan chosen = plan(problem, {});
    EXPECT_TRUE(chosen.kernel.ends_with(suffix)) << chosen.kernel;
    return chosen;
  }

  static Plan by(Backend backend, Problem problem) {
    problem.backend = backend;
    return plan(problem, {});
  }

  static void expect_hard_cases(const Plan& chosen, const Placement& placement = {}) {
    SCOPED_TRACE(describe(chosen.problem));
    for (const Case& one : hard_cases(chosen.problem))
      expect_direct_result(chosen.problem, one, run_cases(chosen, {one}, placement)[0]);
  }

  /// A matrix that it declines gets the native route's bits.
  static void expect_served(const Plan& chosen, const Placement& placement = {}) {
    const Case one = random_case(chosen.problem, 1);
    const Plan native = by(Backend::native, chosen.problem);
    EXPECT_FALSE(same_bits(run_cases(chosen, {one}, placement)[0], run_cases(native, {one})[0]))
        << describe(chosen.problem);
  }
};

// With vectors of 32 bytes, 35 columns are more than a strip of any dtype.
TEST_P(LapackSimd, FactorFormAndApplyQ) {
  on_this_set([] {
    using enum Operation;
    int turn = 0;
    for (const Dtype dtype : all_dtypes) {
      for (const Operation operation : {qr, householder_product, apply_q}) {
        for (const Options& options : every_option(operation)) {
          const Problem problem =
              direct_problem(operation, dtype, 37, 33 + ++turn % 4, options, 35);
          expect_hard_cases(plan_with(lapack::with_simd_reflectors, problem));
        }
      }
      expect_hard_cases(plan_with(lapack::with_simd_reflectors, {qr, dtype, 1, 10, 70}));
    }
  });
}

TEST_P(LapackSimd, ApplyQToAFewColumns) {
  on_this_set([] {
    constexpr int shapes[][3] = {{32, 32, 1}, {37, 35, 7}, {49, 17, 2}};
    int turn = 0;
    for (const Dtype dtype : all_dtypes) {
      for (const Options& options : every_option(Operation::apply_q)) {
        const auto [rows, cols, sides] = shapes[++turn % 3];
        const Problem problem =
            direct_problem(Operation::apply_q, dtype, rows, cols, options, sides);
        const Plan chosen = plan_with(lapack::with_simd_reflectors, problem);
        EXPECT_TRUE(lapack::has_few_columns(chosen.problem, rows, sides));
        expect_hard_cases(chosen, turn % 2 == 0 ? Placement{} : by_columns);
        expect_served(chosen);
      }
      // Columns of more than one short sum.
      const Problem tall = direct_problem(Operation::apply_q, dtype, 1100, 3, {}, 1);
      const Plan chosen = plan_with(lapack::with_simd_reflectors, tall);
      const Case one = random_case(tall, 2);
      const Matrix expected = run_cases(by(Backend::vendor, tall), {one})[0].outputs[0];
      EXPECT_LE(norm(run_cases(chosen, {one})[0].outputs[0] - expected),
                accuracy_bound * epsilon(dtype) * norm(expected));
    }
  });
}

TEST_P(LapackSimd, ANanStaysInItsColumnUnlessAReflectorHasIt) {
  on_this_set([] {
    for (const Dtype dtype : all_dtypes) {
      for (const int sides : {3, 20}) {
        const Problem problem = direct_problem(Operation::apply_q, dtype, 30, 30, {}, sides);
        const Plan chosen = plan_with(lapack::with_simd_reflectors, problem);
        Case one = random_case(problem, 1);
        Matrix expected = run_cases(chosen, {one})[0].outputs[0];
        one.inputs[2](4, 1) = NAN;
        const Matrix found = run_cases(chosen, {one})[0].outputs[0];
        for (int i = 0; i < 30; ++i) expected(i, 1) = found(i, 1);
        EXPECT_TRUE(has_nan(found) && same_bits(found, expected));

        one.inputs[0](25, 20) = INFINITY;
        EXPECT_TRUE(same_bits(run_cases(chosen, {one})[0],
                              run_cases(by(Backend::native, problem), {one})[0]));
      }
    }
  });
}

TEST_P(LapackSimd, ReduceHermitianMatricesAndTransformVectorsBack) {
  on_this_set([] {
    for (const Dtype dtype : all_dtypes) {
      for (const int n : {32, 33, 35, 49, 50}) {
        const Problem problem{Operation::eigh, dtype, 1, n, n, {.vectors = n % 2 != 0}};
        SCOPED_TRACE(describe(problem));
        const Plan chosen = plan_with(lapack::with_simd_reflectors, problem);
        for (const auto& [name, a] : hard_spectral_matrices(Operation::eigh, n, n, dtype)) {
          SCOPED_TRACE(name);
          expect_solution(problem, a, run_on(chosen, {a})[0]);
        }
        const Matrix a = hard_spectral_matrices(Operation::eigh, n, n, dtype)[0].matrix;
        for (const Backend other : {Backend::native, Backend::vendor})
          EXPECT_FALSE(same_bits(run_on(chosen, {a})[0], run_on(by(other, problem), {a})[0]));
      }
    }
  });
}

TEST_P(LapackSimd, ReduceMatricesToBidiagonalFormAndTransformVectorsBack) {
  on_this_set([] {
    constexpr int shapes[][2] = {{32, 32}, {33, 33}, {67, 20}, {21, 48}, {270, 29}};
    for (const Dtype dtype : all_dtypes) {
      for (const auto [rows, cols] : shapes) {
        for (const Options& options : {Options{}, {.vectors = false}, {.full = true}}) {
          if (options.full && rows > 100) continue;
          const Problem problem{Operation::svd, dtype, 1, rows, cols, options};
          SCOPED_TRACE(describe(problem));
          const Plan chosen = plan_with(lapack::with_simd_reflectors, problem);
          for (const auto& [name, a] : hard_spectral_matrices(Operation::svd, rows, cols, dtype)) {
            SCOPED_TRACE(name);
            expect_solution(problem, a, run_on(chosen, {a})[0]);
          }
          const Matrix a = random_matrix(rows, cols, dtype, 1);
          for (const Backend other : {Backend::native, Backend::vendor})
            EXPECT_FALSE(same_bits(run_on(chosen, {a})[0], run_on(by(other, problem), {a})[0]));
        }
      }
    }
  });
}

// A panel has 4 to 16 columns.
TEST_P(LapackSimd, EliminateWithEachKindOfLastPanel) {
  on_this_set([] {
    using enum Operation;
    constexpr int shapes[][2] = {{32, 32}, {33, 33}, {47, 47}, {51, 18}, {19, 53}, {70, 64}};
    for (const Dtype dtype : all_dtypes) {
      for (const auto [rows, cols] : shapes) {
        const Problem problem = direct_problem(lu_factor, dtype, rows, cols, {}, 0);
        const Plan chosen = plan_with("getrf, in SIMD", problem);
        expect_hard_cases(chosen, rows % 2 == 0 ? Placement{} : by_columns);
        const Case one = random_case(problem, 1);
        const Result found = run_cases(chosen, {one})[0];
        const Result of_lapack = run_cases(by(Backend::vendor, problem), {one})[0];
        EXPECT_EQ(indices(found.outputs[1]), indices(of_lapack.outputs[1]));
        EXPECT_FALSE(same_bits(found, of_lapack));
      }
      for (const Operation operation : {solve, inv, det, slogdet}) {
        for (const Options& options : every_option(operation)) {
          expect_hard_cases(
              plan_with("getrf, in SIMD", direct_problem(operation, dtype, 37, 37, options, 2)));
        }
      }
    }
  });
}

TEST_P(LapackSimd, SubstituteWithEachRemainderOfABlock) {
  on_this_set([] {
    constexpr int sides[] = {1, 1, 2, 3, 7, 1, 19};
    int turn = 0;
    for (const Dtype dtype : all_dtypes) {
      for (const Options& options : every_option(Operation::solve_triangular)) {
        for (const Placement& placement : {Placement{}, by_columns}) {
          ++turn;
          const int n = 1 + turn * 5 % 27;
          const Plan chosen = lapack::plan_substitution(
              direct_problem(Operation::solve_triangular, dtype, n, n, options, sides[turn % 7]));
          EXPECT_TRUE(chosen.kernel.ends_with("in SIMD")) << chosen.kernel;
          expect_hard_cases(chosen, placement);
          if (n > 20 && sides[turn % 7] == 1) expect_served(chosen, placement);
        }
      }
    }
  });
}

TEST_P(LapackSimd, IterateOnHessenbergMatrices) {
  on_this_set([] {
    const std::pair<Operation, Options> kinds[] = {
        {Operation::eig, {}},
        {Operation::eig, {.vectors = false}},
        {Operation::eig, {.left = true}},
        {Operation::eig, {.vectors = false, .left = true}},
        {Operation::schur, {}},
        {Operation::schur, {.vectors = false}}};
    for (const Dtype dtype : all_dtypes) {
      int turn = 0;
      for (const auto& [operation, options] : kinds) {
        constexpr int orders[] = {33, 16, 7, 3, 22, 2};
        const int n = orders[turn++];
        const Problem problem{operation, dtype, 1, n, n, options};
        SCOPED_TRACE(describe(problem));
        const Plan chosen = eig::plan_lapack(problem);
        EXPECT_TRUE(chosen.kernel.ends_with(eig::with_simd_sweeps)) << chosen.kernel;
        for (const auto& [name, a] : hard_matrices(n, dtype)) {
          SCOPED_TRACE(name);
          expect_solution(problem, a, run_on(chosen, {a})[0]);
        }
        // Where the sweeps give up, LAPACK's own take over.
        const Matrix a = random_matrix(n, dtype, 1);
        const Result of_lapack = run_on(by(Backend::vendor, problem), {a})[0];
        EXPECT_TRUE(n < 7 || !same_bits(run_on(chosen, {a})[0].outputs[0], of_lapack.outputs[0]));
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, LapackSimd, testing::ValuesIn(simd_routes()),
                         testing::PrintToStringParamName());

TEST(VendorRoute, KeepsToLapacksOwnFactorizations) {
  if (!external::lapack().status().found) GTEST_SKIP() << external::lapack().status().detail;
  const auto kernel_of = [](Operation operation) {
    return plan({operation, Dtype::float64, 1, 37, 37, {}, Backend::vendor}, {}).kernel;
  };
  EXPECT_EQ(kernel_of(Operation::lu_factor), "LAPACK dgetrf");
  EXPECT_EQ(kernel_of(Operation::qr), "LAPACK dgeqrf");
  EXPECT_EQ(kernel_of(Operation::eigh), "LAPACK dsyevd");
  EXPECT_EQ(kernel_of(Operation::svd), "LAPACK dgesdd");
  EXPECT_EQ(kernel_of(Operation::ldl_factor), "LAPACK dsytrf");
  EXPECT_EQ(kernel_of(Operation::eig), "LAPACK dgeev");
}

}  // namespace
}  // namespace shoal::test
