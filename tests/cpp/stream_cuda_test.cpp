// What only a real GPU can show: graphs, and offsets beyond 32 bits.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <vector>

#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

constexpr Device gpu{Platform::cuda, 0};

class Cuda : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = obstacle(routes().front()); !why.empty()) GTEST_SKIP() << why;
  }
};

bool is_direct(const Problem& problem) {
  return std::ranges::count(direct_operations, problem.operation) > 0;
}

Case random_input(const Problem& problem, unsigned seed) {
  if (is_direct(problem)) return random_case(problem, seed);
  const Matrix a = random_matrix(static_cast<int>(problem.rows), static_cast<int>(problem.cols),
                                 problem.dtype, seed);
  return {"random", {problem.operation == Operation::eigh ? hermitian(a) : a}};
}

void expect_result(const Problem& problem, const Case& given, const Result& result) {
  if (is_direct(problem)) {
    expect_direct_result(problem, given, result);
  } else {
    expect_solution(problem, given.inputs[0], result);
  }
}

std::vector<Problem> problems_to_capture() {
  std::vector<Problem> problems;
  for (const int n : {3, 6, 16, 40, 100, 180}) {
    for (const Operation operation : {Operation::eig, Operation::eigh, Operation::svd}) {
      problems.push_back({operation, Dtype::complex128, 2, n, n});
    }
    problems.push_back({Operation::eigh, Dtype::float32, 2, n, n, {.vectors = false}});
    problems.push_back({Operation::svd, Dtype::float32, 2, 500, n});
    problems.push_back({Operation::svd, Dtype::float64, 2, n, 200, {.full = true}});
    problems.push_back({Operation::svd, Dtype::complex64, 2, 300, n, {.vectors = false}});
    for (const Operation operation : direct_operations) {
      const Dtype dtype = n % 3 == 0 ? Dtype::complex128 : Dtype::float32;
      problems.push_back(direct_problem(operation, dtype, n + n / 5, n,
                                        every_option(operation).back(), n == 6 ? 5000 : 3));
      problems.back().batch = 2;
    }
  }
  return problems;
}

TEST_F(Cuda, ReplaysACapturedCallOnNewData) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  for (const Problem& problem : problems_to_capture()) {
    SCOPED_TRACE(describe(problem));
    Call call(plan(problem, gpu));
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    // This mode fails the capture on any allocation or wait.
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    call.enqueue(stream);
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);

    for (const unsigned seed : {1, 3}) {
      const std::vector inputs{random_input(problem, seed), random_input(problem, seed + 1)};
      call.write(inputs);
      ASSERT_EQ(cudaGraphLaunch(executable, stream), cudaSuccess);
      synchronize(gpu, stream);
      const auto results = call.read();
      for (const int k : {0, 1}) expect_result(problem, inputs[k], results[k]);
    }
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

/// Solves one matrix `batch` times over, and expects the last answer to be the first's.
void expect_last_like_first(Operation operation, int rows, int cols, std::int64_t batch) {
  Problem problem{operation, Dtype::float32, 1, rows, cols};
  if (is_direct(problem)) problem = direct_problem(operation, problem.dtype, rows, cols, {}, cols);
  problem.batch = batch;
  SCOPED_TRACE(describe(problem));
  const Case given = random_input(problem, 1);
  std::vector<DeviceBatch> operands;
  std::vector<Input> inputs;
  for (const OperandShape& shape : input_shapes(problem)) {
    operands.emplace_back(gpu, shape, 1, Order::rows, Placement{});
    operands.back().write({given.inputs[inputs.size()]});
    inputs.push_back({operands.back().view().data, 0, shape.cols, 1});
  }
  const auto shapes = output_shapes(problem);
  const auto bytes_of = [](const OperandShape& shape) {
    return shape.rows * shape.cols * size_of(shape.dtype);
  };
  std::vector<DeviceBuffer> buffers;
  std::vector<Output> outputs;
  for (const OperandShape& shape : shapes) {
    buffers.emplace_back(gpu, batch * bytes_of(shape));
    outputs.push_back(Output::row_major(buffers.back().data(), shape.rows, shape.cols));
  }
  const Plan whole = plan(problem, gpu);
  const DeviceBuffer workspace(gpu, whole.workspace_bytes);
  run(whole, {inputs, outputs}, {workspace.data(), workspace.size()});

  const auto fetch = [&](std::int64_t item) {
    Result result;
    for (std::size_t k = 0; k < shapes.size(); ++k) {
      const DeviceBatch one(gpu, shapes[k], 1, Order::rows, {});
      const std::size_t bytes = bytes_of(shapes[k]);
      EXPECT_EQ(cudaMemcpy(one.view().data, static_cast<std::byte*>(outputs[k].data) + item * bytes,
                           bytes, cudaMemcpyDeviceToDevice),
                cudaSuccess);
      result.outputs.push_back(one.read()[0]);
    }
    return result;
  };
  expect_result(problem, given, fetch(0));
  EXPECT_TRUE(same_bits(fetch(0), fetch(batch - 1)));
}

TEST_F(Cuda, TakesOutputsOfOverTwoToThe31Entries) {
  if (device_properties(gpu).memory_bytes < (std::size_t{40} << 30)) GTEST_SKIP() << "needs 40 GB";
  for (const Operation operation : {Operation::eig, Operation::eigh, Operation::svd}) {
    expect_last_like_first(operation, 3, 3, 250'000'000);
    expect_last_like_first(operation, 16, 16, 8'500'000);
    expect_last_like_first(operation, 44, 44, 2'200'000);  // more blocks than one launch takes
  }
  expect_last_like_first(Operation::svd, 2048, 8, 140'000);  // with a workspace
  for (const Operation operation :
       {Operation::qr, Operation::apply_q, Operation::cholesky, Operation::lu_factor,
        Operation::solve_triangular, Operation::solve}) {
    expect_last_like_first(operation, 3, 3, 250'000'000);
    expect_last_like_first(operation, 32, 32, 2'200'000);
    expect_last_like_first(operation, 128, 128, 135'000);
  }
}

}  // namespace
}  // namespace shoal::test
