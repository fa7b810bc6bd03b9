// The fused step of eigh's derivative. tests/python/test_right_or_nan.py holds it to the whole
// rule.
#include "derived.hpp"

namespace shoal::test {
namespace {

using EighCotangent = Derived;

TEST_P(EighCotangent, QuickDividesByTheGapsAndSpoilsOnlyALossThatUsesACluster) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {3, 70}) {
      const Matrix w = tabulate(n, 1, [](int i, int) { return std::max(i, 1); });
      const Matrix g = random_matrix(n, dtype, 1);
      const Matrix apart = tabulate(n, n, [&](int i, int j) { return j < 2 ? 0 : g(i, j); });
      const Matrix unequal = tabulate(n, 1, [](int i, int) { return i; });
      const std::vector<Case> cases{{"apart", {identity(n), w, w, apart, apart}},
                                    {"vectors", {identity(n), w, w, g, g}},
                                    {"values", {identity(n), w, unequal, apart, apart}}};
      const Plan plan = plan_for({Operation::eigh_cotangent, dtype, 1, n, n}, cases.size());
      const std::vector<Result> results = run_cases(plan, cases);
      const Matrix expected = tabulate(n, n, [&](int i, int j) {
        if (w(i, 0) == w(j, 0)) return i == j ? w(i, 0) : 0;
        return (apart(i, j) - conj(apart(j, i))) / (w(j, 0) - w(i, 0)) / 2.0;
      });
      EXPECT_LE(norm(results[0].outputs[0] - expected), 4 * epsilon(dtype) * norm(expected));
      EXPECT_TRUE(has_nan(results[1].outputs[0]));
      EXPECT_TRUE(has_nan(results[2].outputs[0]));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EighCotangent, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
