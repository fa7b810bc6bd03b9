// The product of dense matrices.
#include "derived.hpp"

namespace shoal::test {
namespace {

using DenseMatmul = Derived;

TEST_P(DenseMatmul, QuickMultipliesMatricesOfAnyShape) {
  constexpr int shapes[][3] = {{1, 1, 1}, {3, 0, 2}, {5, 7, 3}, {70, 66, 9}};
  for (const Dtype dtype : dtypes()) {
    for (const auto& [rows, cols, sides] : shapes) {
      const Matrix a = random_matrix(rows, cols, dtype, 1);
      const Matrix x = random_matrix(cols, sides, dtype, 2);
      Problem problem{Operation::dense_matmul, dtype, 1, rows, cols};
      problem.right_hand_sides = sides;
      for (const Result& result : run_cases(plan_for(problem, 2), {{"", {a, x}}, {"", {a, x}}})) {
        EXPECT_LE(norm(result.outputs[0] - a * x), 4 * epsilon(dtype) * norm(a) * norm(x));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, DenseMatmul, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
