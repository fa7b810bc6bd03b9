// A GPU runs the plans that smaller ones get, which have less shared memory and may have no tensor
// cores.
#include <tuple>

#include "platform/gpu.hpp"
#include "support/cards.hpp"
#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

using enum Operation;

class PosingGpu : public testing::TestWithParam<DeviceProperties> {
 protected:
  void SetUp() override {
    skip_unless_runnable(table_routes().front());
    if (IsSkipped() || HasFailure()) return;
    const DeviceProperties real = device_properties(device);
    const DeviceProperties& card = GetParam();
    if (card.processors > real.processors || card.on_chip_bytes > real.on_chip_bytes ||
        (card.fp64_tensor_cores && !real.fp64_tensor_cores))
      GTEST_SKIP() << "this GPU is the smaller";
    gpu::posing_as = &card;
  }

  void TearDown() override { gpu::posing_as = nullptr; }

  /// Calls `body(dtype, batch, n)` for a few large matrices, and for a batch that fills the card.
  template <class Body>
  static void for_sizes(const Body& body) {
    for (const auto& [dtype, batch, n] : {std::tuple{Dtype::float32, 1, 530},
                                          {Dtype::complex128, 3, 270},
                                          {Dtype::float64, 120, 200},
                                          {Dtype::complex64, 120, 150}})
      body(dtype, batch, n);
  }

  /// The result for a batch of copies, which must all be the same.
  static Result solve(const Problem& problem, const Case& given) {
    const auto results = run_cases(plan(problem, device), std::vector(problem.batch, given));
    for (const Result& result : results) EXPECT_TRUE(same_bits(result, results.front()));
    return results.front();
  }

  static constexpr Device device{Platform::cuda, 0};
};

TEST_P(PosingGpu, FactorsByCholeskyLuAndQr) {
  for (const auto& [operation, options] : {std::pair<Operation, Options>{cholesky, {}},
                                           {lu_factor, {}},
                                           {qr, {}},
                                           {qr, {.pivoting = true}}}) {
    for_sizes([&](Dtype dtype, int batch, int n) {
      Problem problem = direct_problem(operation, dtype, n, n, options, 0);
      problem.batch = batch;
      problem.backend = Backend::native;
      SCOPED_TRACE(describe(problem));
      const Case given = random_case(problem, n);
      expect_direct_result(problem, given, solve(problem, given));
      if (operation != cholesky) return;
      EXPECT_EQ(plan(problem, device).kernel.ends_with("by strips"), GetParam().fp64_tensor_cores);
    });
  }
}

TEST_P(PosingGpu, FindsEigenvaluesAndSingularValues) {
  for (const Operation operation : {eigh, svd, eig}) {
    for_sizes([&](Dtype dtype, int batch, int n) {
      const Problem problem{operation, dtype, batch, n, n, {}, Backend::native};
      SCOPED_TRACE(describe(problem));
      const Matrix random = random_matrix(n, dtype, n);
      const Matrix a = operation == eigh ? rounded(hermitian(random), dtype) : random;
      expect_solution(problem, a, solve(problem, {"", {a}}));
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, PosingGpu, testing::Values(t4(), l4(), a100()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace shoal::test
