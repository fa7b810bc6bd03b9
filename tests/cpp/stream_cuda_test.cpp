// What only a real GPU can show: graphs, and offsets beyond 32 bits.
#include <cuda_runtime_api.h>

#include <complex>
#include <vector>

#include "support/eig_checks.hpp"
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

TEST_F(Cuda, ReplaysACapturedCallOnNewData) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  for (const int n : {3, 6, 16, 40, 100, 180}) {
    const Problem problem{Operation::eig, Dtype::complex128, 2, n, n};
    Call call(plan(problem, gpu));
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    // This mode fails the capture on any allocation or wait.
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    call.enqueue(stream);
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);

    for (const unsigned seed : {1, 3}) {
      const std::vector inputs{random_matrix(n, problem.dtype, seed),
                               random_matrix(n, problem.dtype, seed + 1)};
      call.write(inputs);
      ASSERT_EQ(cudaGraphLaunch(executable, stream), cudaSuccess);
      synchronize(gpu, stream);
      const auto results = call.read();
      for (const int k : {0, 1}) expect_solution(problem, inputs[k], results[k]);
    }
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

/// Solves one matrix `batch` times over, and expects the last answer to be the first's.
void expect_last_like_first(int n, std::int64_t batch) {
  const Problem problem{Operation::eig, Dtype::float32, batch, n, n};
  std::vector<float> entries;
  const Matrix matrix = random_matrix(n, problem.dtype, 1);
  for (const Number x : matrix.entries) entries.push_back(static_cast<float>(x.real()));
  DeviceBuffer a(gpu, entries.size() * sizeof(float));
  a.upload(entries.data());
  using Entry = std::complex<float>;
  const DeviceBuffer w(gpu, batch * n * sizeof(Entry));
  const DeviceBuffer v(gpu, batch * n * n * sizeof(Entry));
  const Input input{a.data(), 0, n, 1};
  const Output outputs[] = {Output::row_major(w.data(), n, 1), Output::row_major(v.data(), n, n)};
  run(plan(problem, gpu), {{&input, 1}, outputs}, {});

  const auto fetch = [&](const DeviceBuffer& buffer, int cols, std::int64_t item) {
    std::vector<Entry> values(static_cast<std::size_t>(n) * cols);
    EXPECT_EQ(cudaMemcpy(values.data(), static_cast<Entry*>(buffer.data()) + item * values.size(),
                         values.size() * sizeof(Entry), cudaMemcpyDeviceToHost),
              cudaSuccess);
    Matrix result(n, cols);
    result.entries.assign(values.begin(), values.end());
    return result;
  };
  const Result first{{fetch(w, 1, 0), fetch(v, n, 0)}};
  expect_solution(problem, matrix, first);
  EXPECT_TRUE(same_bits(first, {{fetch(w, 1, batch - 1), fetch(v, n, batch - 1)}}));
}

TEST_F(Cuda, TakesOutputsOfOverTwoToThe31Entries) {
  if (device_properties(gpu).memory_bytes < (std::size_t{40} << 30)) GTEST_SKIP() << "needs 40 GB";
  expect_last_like_first(3, 250'000'000);
  expect_last_like_first(16, 8'500'000);
  expect_last_like_first(44, 2'200'000);  // more blocks than one launch takes
}

}  // namespace
}  // namespace shoal::test
