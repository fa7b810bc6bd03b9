// The derived operations in a CUDA graph.
#include <cuda_runtime_api.h>

#include "derived.hpp"

namespace shoal::test {
namespace {

/// Square inputs have a heavy diagonal, so that they serve where one must be definite.
Case random_operands(const Problem& problem, unsigned seed) {
  Case operands;
  for (const OperandShape& shape : input_shapes(problem)) {
    const auto rows = static_cast<int>(shape.rows);
    const Matrix g = random_matrix(rows, static_cast<int>(shape.cols), Dtype::float32, ++seed);
    operands.inputs.push_back(tabulate(rows, g.cols, [&](int i, int j) {
      if (shape.name == "indptr") return 300.0 * i;
      const bool on_diagonal = (i == j && rows == g.cols) || shape.name == "d";
      return std::round(4 * g(i, j).real()) + (on_diagonal ? 16 * rows : 0);
    }));
  }
  return operands;
}

class DerivedCuda : public Derived {};

TEST_P(DerivedCuda, ReplaysACapturedCallToTheSameBits) {
  using enum Operation;
  constexpr Dtype dtype = Dtype::complex128;
  // The entries are small integers, so that their sums are exact in any order.
  const auto sparse = [&](Operation operation, const Options& options) {
    return Problem{operation, dtype, 1, 30, 20, options, Backend::native, 3, 0, std::nullopt, 9000};
  };
  const Problem problems[] = {{lstsq, dtype, 1, 20, 4, {}, Backend::native, 2},
                              {lstsq, dtype, 1, 900, 9, {}, Backend::native, 2},
                              {qr_lstsq, dtype, 1, 9, 4000, {}, Backend::native, 2},
                              {pinv, dtype, 1, 6, 40},
                              {generalized_eigh, dtype, 1, 5, 5},
                              {generalized_eigh, dtype, 1, 130, 130},
                              {tridiagonal, dtype, 1, 100, 100},
                              {cholesky_update, dtype, 1, 100, 100},
                              {pivots_to_permutation, Dtype::int32, 1, 9, 7},
                              {tridiagonal_solve, dtype, 1, 5000, 5000, {}, Backend::native, 2},
                              sparse(csr_matmul, {}),
                              sparse(csr_matmul, {.transpose = true, .deterministic = true}),
                              sparse(coo_matmul, {}),
                              {.operation = random_normal, .entries = 1000}};
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  for (const Problem& problem : problems) {
    SCOPED_TRACE(describe(problem));
    const Plan chosen = plan_for(problem, 1);
    const std::vector cases{random_operands(problem, 1)};
    const Result expected = run_cases(chosen, cases)[0];  // which also starts cuBLAS
    Call call(chosen);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    call.enqueue(stream);
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    call.write(cases);
    ASSERT_EQ(cudaGraphLaunch(executable, stream), cudaSuccess);
    synchronize(chosen.device, stream);
    const Result replayed = call.read()[0];
    EXPECT_EQ(replayed.info, info_ok);
    EXPECT_TRUE(same_bits(replayed, expected));
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

INSTANTIATE_TEST_SUITE_P(, DerivedCuda, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
