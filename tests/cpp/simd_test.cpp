// What is particular to the CPU's SIMD tier. Its routes also run the tests of the factorizations.
#include <atomic>

#include "linalg/simd/plan.hpp"
#include "operation/one_matrix.hpp"
#include "support/direct.hpp"
#include "support/functions.hpp"

namespace shoal::test {
namespace {

/// More than a vector of any set has lanes, and a multiple of none.
constexpr int batch = 19;

class Simd : public Derived {
 protected:
  /// Also counts the matrices that go to the scalar kernels.
  std::vector<Result> results_of(Problem problem, const std::vector<Case>& cases,
                                 const Placement& placement = {}) {
    declined_ = 0;
    problem.batch = std::ssize(cases);
    return run_cases(counting_simd_plan(GetParam(), problem, declined_), cases, placement);
  }

  /// For an operation of one input, which `make(seed)` gives. It must decline none.
  template <class Make, class Check>
  void expect_served(const Problem& problem, const Make& make, const Check& check) {
    SCOPED_TRACE(describe(problem));
    std::vector<Case> cases(batch);
    for (unsigned seed = 0; seed < batch; ++seed) cases[seed].inputs = {make(seed)};
    const std::vector<Result> results = results_of(problem, cases);
    EXPECT_EQ(declined(), 0);
    for (int k = 0; k < batch; ++k) {
      EXPECT_EQ(results[k].info, 0);
      check(cases[k].inputs[0], results[k]);
    }
  }

  /// Each case has the bits that it has alone, beside one that is not finite.
  void expect_independent(const Problem& problem, std::vector<Case> cases) {
    SCOPED_TRACE(describe(problem));
    cases.insert(cases.begin(), cases.front());
    cases.front().inputs[0](0, 0) = quiet_nan;
    const std::vector<Result> together = results_of(problem, cases);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      const Result alone = results_of(problem, {cases[k]})[0];
      EXPECT_TRUE(same_bits(alone, together[k])) << cases[k].name << ", at " << k;
    }
  }

  static std::vector<int> orders() {
    return slow() ? std::vector{3, 6} : std::vector{1, 2, 3, 4, 5, 8, 13};
  }

  [[nodiscard]] int declined() const { return declined_; }

 private:
  std::atomic<int> declined_ = 0;
};

std::vector<Case> random_cases(const Problem& problem) {
  std::vector<Case> cases(batch);
  for (unsigned seed = 0; seed < batch; ++seed) cases[seed] = random_case(problem, seed);
  return cases;
}

std::vector<Case> cases_of(const std::vector<NamedMatrix>& matrices) {
  std::vector<Case> cases;
  cases.reserve(matrices.size());
  for (const auto& [name, matrix] : matrices) cases.push_back({name, {matrix}});
  return cases;
}

TEST_P(Simd, OrdinaryFactorizationsStayInTheirLanes) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : orders()) {
      for (const Operation operation : direct_operations) {
        const Problem problem = direct_problem(operation, dtype, n, n, {}, 2);
        if (!simd::family_of(problem)) continue;
        SCOPED_TRACE(describe(problem));
        const std::vector<Case> cases = random_cases(problem);
        const std::vector<Result> results = results_of(problem, cases);
        EXPECT_EQ(declined(), 0);
        for (int k = 0; k < batch; ++k) expect_direct_result(problem, cases[k], results[k]);
      }
      for (const Operation operation : {Operation::eigh, Operation::svd, Operation::eig}) {
        const Problem problem{operation, dtype, batch, n, n};
        expect_served(
            problem,
            [&](unsigned seed) {
              const Matrix a = random_matrix(n, dtype, seed);
              return operation == Operation::eigh ? hermitian(a) : a;
            },
            [&](const Matrix& a, const Result& result) { expect_solution(problem, a, result); });
      }
    }
  }
}

TEST_P(Simd, OrdinaryFunctionsStayInTheirLanes) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : orders()) {
      expect_served(
          {Operation::expm, dtype, batch, n, n},
          [&](unsigned seed) { return disk_matrix(n, dtype, seed, -0.2 * seed, 0.3 * seed); },
          [&](const Matrix& a, const Result& result) {
            expect_near(result.outputs[0], exponential(a), dtype, std::max(norm(a), 1.0));
          });
      expect_served(
          {Operation::sqrtm, dtype, batch, n, n, {.factors = true, .hermitian = true}},
          [&](unsigned seed) { return hermitian(disk_matrix(n, dtype, seed, 3, 1)); },
          [&](const Matrix& a, const Result& result) {
            const std::vector<Matrix>& out = result.outputs;
            expect_near(out[0] * out[0], a, dtype);
            EXPECT_EQ(norm(out[0] - adjoint(out[0])), 0);
            expect_near(out[2] * diagonal(out[1]) * adjoint(out[2]), a, dtype);
          });
    }
  }
}

TEST_P(Simd, OrdinaryTridiagonalSystemsStayInTheirLanes) {
  constexpr int n = 9;
  for (const Dtype dtype : dtypes()) {
    std::vector<Case> cases(batch);
    for (unsigned seed = 0; seed < 4 * batch; ++seed)
      cases[seed / 4].inputs.push_back(random_matrix(n, 1, dtype, seed));
    const std::vector<Result> results = results_of(
        {Operation::tridiagonal_solve, dtype, batch, n, n, {}, Backend::native, 1}, cases);
    EXPECT_EQ(declined(), 0);
    for (int k = 0; k < batch; ++k) {
      const std::vector<Matrix>& given = cases[k].inputs;
      const Matrix a = tabulate(
          n, n, [&](int i, int j) { return std::abs(j - i) <= 1 ? given[j - i + 1](i, 0) : 0; });
      const Matrix& x = results[k].outputs[0];
      EXPECT_LE(norm(a * x - given[3]), accuracy_bound * epsilon(dtype) * norm(a) * norm(x));
    }
  }
}

TEST_P(Simd, ThePolarFactorsMultiplyToTheMatrix) {
  for (const Dtype dtype : dtypes()) {
    for (const auto& [rows, cols] : {std::pair{3, 3}, {6, 6}, {5, 2}, {3, 7}}) {
      for (const bool left : {false, true}) {
        const bool proper = rows == cols && !is_complex(dtype);
        expect_served(
            {Operation::polar, dtype, batch, rows, cols, {.left = left, .proper = proper}},
            [&](unsigned seed) { return random_matrix(rows, cols, dtype, seed); },
            [&](const Matrix& a, const Result& result) {
              const Matrix& u = result.outputs[0];
              const Matrix& p = result.outputs[1];
              expect_near(left ? p * u : u * p, a, dtype);
              expect_near(rows < cols ? u * adjoint(u) : adjoint(u) * u,
                          identity(std::min(rows, cols)), dtype);
              EXPECT_EQ(norm(p - adjoint(p)), 0);
              if (!proper) return;
              const Plan det = plan({Operation::det, dtype, 1, rows, cols}, {});
              EXPECT_GT(run_on(det, {u})[0].outputs[0](0, 0).real(), 0.5);
            });
      }
    }
  }
}

TEST_P(Simd, APseudoinverseDropsTheValuesUnderItsCutoff) {
  for (const Dtype dtype : dtypes()) {
    for (const auto& [rows, cols] : {std::pair{3, 3}, {6, 6}, {5, 2}, {3, 7}}) {
      const int n = std::min(rows, cols);
      Problem problem{Operation::pinv, dtype, batch, rows, cols};
      problem.rtol = 0.3;
      const auto make = [&](unsigned seed) { return random_matrix(rows, cols, dtype, seed); };
      expect_served(problem, make, [&](const Matrix& a, const Result& result) {
        const Matrix& u = result.outputs[1];
        const Matrix& s = result.outputs[2];
        const Matrix& vh = result.outputs[3];
        expect_near(u * diagonal(s) * vh, a, dtype);
        const Matrix weights = tabulate(n, 1, [&](int k, int) {
          return s(k, 0).real() > 0.3 * s(0, 0).real() ? 1 / s(k, 0).real() : 0;
        });
        expect_near(result.outputs[0], adjoint(vh) * diagonal(weights) * adjoint(u), dtype);
      });
    }
  }
}

TEST_P(Simd, NeighboursDoNotChangeAMatrixsBits) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {3, 7}) {
      for (const Operation operation :
           {Operation::cholesky, Operation::solve, Operation::slogdet, Operation::qr}) {
        const Problem problem = direct_problem(operation, dtype, n, n, {}, 2);
        expect_independent(problem, hard_cases(problem));
      }
      const auto expect_of = [&](Operation operation, const std::vector<NamedMatrix>& matrices) {
        expect_independent({operation, dtype, 1, n, n}, cases_of(matrices));
      };
      for (const Operation operation : {Operation::eig, Operation::expm})
        expect_of(operation, hard_matrices(n, dtype));
      for (const Operation operation : {Operation::eigh, Operation::powmh})
        expect_of(operation, hard_spectral_matrices(Operation::eigh, n, n, dtype));
      for (const Operation operation : {Operation::svd, Operation::polar, Operation::pinv})
        expect_of(operation, hard_spectral_matrices(Operation::svd, n, n, dtype));
    }
  }
}

TEST_P(Simd, ADeclinedSolveInPlaceStillHasItsRightHandSides) {
  for (const Dtype dtype : dtypes()) {
    const Problem problem = direct_problem(Operation::solve, dtype, 5, 5, {}, 3);
    std::vector<Case> cases = random_cases(problem);
    for (Matrix& input : cases[1].inputs) input = scaled(input, exponent_range(dtype) - 8);
    const std::vector<Result> results = results_of(problem, cases, {.in_place = true});
    EXPECT_EQ(declined(), 1);
    for (int k = 0; k < batch; ++k) expect_direct_result(problem, cases[k], results[k]);
  }
}

INSTANTIATE_TEST_SUITE_P(, Simd, testing::ValuesIn(simd_routes()),
                         testing::PrintToStringParamName());

TEST(SimdTier, TakesBatchesOfSmallMatricesOnly) {
  const auto is_taken = [](std::int64_t count, std::int64_t n, Backend backend) {
    const Problem problem{Operation::eigh, Dtype::float32, count, n, n, {}, backend};
    const Plan chosen = plan(problem, {});
    EXPECT_EQ(chosen.workspace_bytes, count * native_workspace_per_matrix(problem));
    return chosen.kernel.starts_with("SIMD");
  };
  EXPECT_TRUE(is_taken(100, 8, Backend::automatic));
  EXPECT_TRUE(is_taken(100, 8, Backend::native));
  EXPECT_FALSE(is_taken(1, 8, Backend::native));
  EXPECT_FALSE(is_taken(100, 300, Backend::native));
}

}  // namespace
}  // namespace shoal::test
