// What only a real GPU can show: graphs, and offsets beyond 32 bits.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "api/tuned_plans.hpp"
#include "external/gpu_blas.hpp"
#include "linalg/blocked/blas.hpp"
#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

constexpr Device gpu{Platform::cuda, 0};

class Cuda : public testing::Test {
 protected:
  void SetUp() override { skip_unless_runnable(routes().front()); }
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

class Graph {
 public:
  Graph(cudaStream_t stream, const std::function<void()>& enqueue) : stream_(stream) {
    // This mode fails the capture on any allocation or wait.
    EXPECT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    enqueue();
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph_), cudaSuccess);
    EXPECT_EQ(cudaGraphInstantiate(&executable_, graph_, 0), cudaSuccess);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
  }

  /// Replays the call on two new matrices.
  void expect_solves(const Problem& problem, Call& call, unsigned seed) const {
    const std::vector inputs{random_input(problem, seed), random_input(problem, seed + 1)};
    call.write(inputs);
    ASSERT_EQ(cudaGraphLaunch(executable_, stream_), cudaSuccess);
    synchronize(gpu, stream_);
    const auto results = call.read();
    for (const int k : {0, 1}) expect_result(problem, inputs[k], results[k]);
  }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

TEST_F(Cuda, ReplaysACapturedCallOnNewData) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  for (Problem problem : problems_to_capture()) {
    problem.backend = Backend::native;
    SCOPED_TRACE(describe(problem));
    Call call(plan(problem, gpu));
    const Graph graph(stream, [&] { call.enqueue(stream); });
    for (const unsigned seed : {1, 3}) graph.expect_solves(problem, call, seed);
  }
  cudaStreamDestroy(stream);
}

TEST_F(Cuda, CapturesProductsByCublasAsTheFirstCall) {
  if (!external::gpu_blas().status().found) GTEST_SKIP() << external::gpu_blas().status().detail;
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  const blocked::Tuning tuning{.panel = 16, .triangle = 16, .reflectors = 32, .blas_work = 0};
  for (const Dtype dtype : all_dtypes) {
    Problem problem = direct_problem(Operation::qr, dtype, 200, 70, {}, 0);
    problem.batch = 2;
    Call call(factorization_of(problem).plan_blocked(problem, gpu, tuning));
    const DeviceBuffer memory(gpu, 3 * size_of(dtype));
    const blocked::Matrices row =
        blocked::matrices_of(Output::row_major(memory.data(), 1, 3), dtype, 1, 3);
    const Graph graph(stream, [&] {
      call.enqueue(stream);
      EXPECT_TRUE(blocked::multiply_by_blas(
          {gpu, device_properties(gpu), 1, tuning, stream},
          {1, row.col_range(0, 1), row.col_range(1, 1), 0, row.col_range(2, 1)}));
    });
    graph.expect_solves(problem, call, 3);
  }
  cudaStreamDestroy(stream);
}

TEST_F(Cuda, OrdersTheVendorsStreamsAndRefusesToCaptureThem) {
  const Route route{"", gpu, Backend::vendor, std::nullopt, ""};
  if (const std::string why = obstacle(route); !why.empty()) GTEST_SKIP() << why;
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  Problem problem = direct_problem(Operation::solve, Dtype::float64, 150, 150, {}, 2);
  problem.batch = 2;
  Call call(plan_vendor(problem, gpu, {.streams = 2}));
  const std::vector inputs{random_input(problem, 1), random_input(problem, 2)};
  call.write(inputs);
  {
    const Graph graph(stream, [&] { EXPECT_THROW(call.enqueue(stream), Error); });
  }
  call.enqueue(stream);
  synchronize(gpu, stream);
  const auto results = call.read();
  for (const int k : {0, 1}) expect_result(problem, inputs[k], results[k]);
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
