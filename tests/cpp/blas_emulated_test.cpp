// Products through the GPU's BLAS, here its mock, in every layout.
#include <gtest/gtest.h>

#include "external/gpu_blas.hpp"
#include "linalg/blocked/blas.hpp"
#include "support/batch.hpp"
#include "support/inputs.hpp"

namespace shoal::test {
namespace {

TEST(Blas, MultipliesInEveryLayoutThatItCanExpress) {
  if (!external::gpu_blas().status().found) GTEST_SKIP() << "the mock is not named";
  constexpr Device device{Platform::cuda, 0};
  constexpr Dtype dtype = Dtype::complex64;
  const std::vector values{random_matrix(4, 3, dtype, 1), random_matrix(3, 2, dtype, 2),
                           random_matrix(4, 2, dtype, 3)};
  for (unsigned choice = 0; choice < 16; ++choice) {
    const auto by_rows = [&](std::size_t k) { return (choice >> k & 1U) != 0; };
    const bool conjugates = choice >= 8;
    std::vector<DeviceBatch> memory;
    std::vector<blocked::Matrices> operands;
    for (const Matrix& value : values) {
      memory.emplace_back(device, OperandShape{"", dtype, 2, value.rows, value.cols}, 2,
                          by_rows(operands.size()) ? Order::rows : Order::columns,
                          Placement{.padding = 1});
      memory.back().write({scaled(value, 1), value});
      operands.push_back(blocked::matrices_of(memory.back().view(), dtype, value.rows, value.cols));
    }
    operands[0].conjugated = conjugates;
    const bool done = multiply_by_blas({device, {}, 2, {}},
                                       blocked::Gemm{-1, operands[0], operands[1], 2, operands[2]});
    ASSERT_EQ(done, !conjugates || by_rows(0) != by_rows(2)) << choice;
    const Matrix product = (conjugates ? conjugated(values[0]) : values[0]) * values[1];
    const Matrix expected = done ? scaled(values[2], 1) - product : values[2];
    EXPECT_LE(norm(memory[2].read()[1] - expected), 30 * epsilon(dtype) * norm(expected)) << choice;
  }
}

}  // namespace
}  // namespace shoal::test
