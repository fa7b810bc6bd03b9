// The functions and equations that start from a Schur form, through each of their kernels.
#include "linalg/functions/schur/plan.hpp"
#include "support/functions.hpp"

namespace shoal::test {
namespace {

struct Variant {
  int n;
  functions::SchurTuning tuning;
  std::string kernel;
};

class FromSchur : public MatrixFunctions {
 protected:
  static std::vector<Variant> variants() {
    if (by_lapack())
      return {{1, {}, blas_products}, {3, {}, blas_products}, {32, {}, blas_products}};
    std::vector<Variant> list{{1, {}, "in registers"},
                              {3, {}, "in registers"},
                              {4, {}, "in registers"},
                              {7, {.lanes = 4}, "Schur form on chip"},
                              {6, {.lanes = 128}, "Schur form on chip"},
                              {6, {.lanes = 64, .staged = true}, "triangle in device memory"}};
    if (!slow()) list.push_back({13, {}, "on chip"});
    return list;
  }

  static Plan plan_of(Operation operation, Dtype dtype, const Variant& variant,
                      const Options& options = {}, int sides = 0) {
    const Problem problem{operation, dtype, 3, variant.n, variant.n, options, backend(), sides};
    return functions::plan_from_schur(problem, GetParam().device, variant.tuning);
  }

  template <class Body>
  static void for_variants(const Body& body) {
    for (const Dtype dtype : dtypes()) {
      for (const Variant& variant : variants()) body(dtype, variant);
    }
  }
};

TEST_P(FromSchur, QuickRootsAndLogarithmsAreUndone) {
  for_variants([](Dtype dtype, const Variant& variant) {
    const Matrix a = disk_matrix(variant.n, dtype, 1, 2, 1);
    const Matrix lower = triangle(disk_matrix(variant.n, dtype, 2, 2, 1), false);
    expect_solved(
        plan_of(Operation::sqrtm, dtype, variant), {{"", {scaled(a, -61)}}, {"", {lower}}},
        variant.kernel,
        [&](const auto& in, const auto& out) { expect_near(out[0] * out[0], in[0], dtype); });
    const Plan plan = plan_of(Operation::logm, dtype, variant);
    expect_solved(
        plan, {{"", {a}}, {"", {lower}}}, variant.kernel,
        [&](const auto& in, const auto& out) { expect_near(exponential(out[0]), in[0], dtype); });
    if (!emulated()) expect_repeatable(plan, {{"", {a}}, {"", {lower}}, {"", {a}}});
  });
}

TEST_P(FromSchur, QuickAProjectorIsItsOwnRoot) {
  for_variants([](Dtype dtype, const Variant& variant) {
    const int n = variant.n;
    const Matrix a = tabulate(n, n, [&](int i, int j) { return i <= n / 2 && j >= n / 2 ? 1 : 0; });
    expect_solved(plan_of(Operation::sqrtm, dtype, variant), {{"", {a}}, {"", {Matrix(n, n)}}},
                  variant.kernel,
                  [&](const auto& in, const auto& out) { expect_near(out[0], in[0], dtype, n); });
  });
}

TEST_P(FromSchur, QuickEquationsHaveSmallResiduals) {
  for_variants([](Dtype dtype, const Variant& variant) {
    const int n = variant.n;
    const auto cases = [&](int sides, bool has_b) {
      std::vector<Case> list;
      for (const unsigned seed : {1, 2}) {
        list.push_back({"", {disk_matrix(n, dtype, seed, 0.4, 0.3)}});
        if (has_b) list.back().inputs.push_back(disk_matrix(sides, dtype, seed + 2, 0.4, 0.3));
        list.back().inputs.push_back(
            scaled(random_matrix(n, sides, dtype, seed), seed == 1 ? 0 : 90));
      }
      return list;
    };
    const int sides = n == 3 ? 4 : n / 2 + 1;
    expect_solved(plan_of(Operation::solve_sylvester, dtype, variant, {}, sides),
                  cases(sides, true), variant.kernel, [&](const auto& in, const auto& out) {
                    expect_near(combination(1, in[0] * out[0], 1, out[0] * in[1]), in[2], dtype);
                  });
    expect_solved(plan_of(Operation::solve_continuous_lyapunov, dtype, variant), cases(n, false),
                  variant.kernel, [&](const auto& in, const auto& out) {
                    expect_near(combination(1, in[0] * out[0], 1, out[0] * adjoint(in[0])), in[1],
                                dtype);
                  });
    expect_solved(plan_of(Operation::solve_discrete_lyapunov, dtype, variant), cases(n, false),
                  variant.kernel, [&](const auto& in, const auto& out) {
                    expect_near(out[0] - in[0] * out[0] * adjoint(in[0]), in[1], dtype);
                  });
  });
}

TEST_P(FromSchur, QuickChosenEigenvaluesComeFirst) {
  for_variants([](Dtype dtype, const Variant& variant) {
    const int n = variant.n;
    const std::vector<Case> cases{{"", {random_matrix(n, dtype, 1)}},
                                  {"", {random_matrix(n, dtype, 2)}}};
    for (const bool outside : {false, true}) {
      expect_solved(plan_of(Operation::sorted_schur, dtype, variant, {.outside = outside}), cases,
                    variant.kernel, [&](const auto& in, const auto& out) {
                      expect_near(out[1] * out[0] * adjoint(out[1]), in[0], dtype);
                      expect_near(adjoint(out[1]) * out[1], identity(n), dtype);
                      for (int k = 0; k < n; ++k)
                        EXPECT_EQ((out[0](k, k).real() < 0) != outside, k < out[2](0, 0).real());
                    });
    }
  });
}

TEST_P(FromSchur, QuickASortedFormThatOverflowsIsAFailure) {
  for_variants([](Dtype dtype, const Variant& variant) {
    if (variant.n == 1) return;
    const Matrix ones = tabulate(variant.n, variant.n, [](int, int) { return 1.5; });
    const auto results = run_on(plan_of(Operation::sorted_schur, dtype, variant),
                                {ones, scaled(ones, exponent_range(dtype) + 1), ones});
    EXPECT_EQ(results[1].info, info_outside_domain) << variant.kernel;
    EXPECT_TRUE(is_all_nan(results[1].outputs[0]));
    EXPECT_EQ(results[2].info, 0);
  });
}

TEST_P(FromSchur, QuickTheCommutatorIsSolvedBelowTheBlocks) {
  if (by_lapack()) GTEST_SKIP() << "it has only the native route";
  for (const Dtype dtype : dtypes()) {
    for (const int n : {6, 35}) {
      Matrix t = triangle(disk_matrix(n, dtype, 1, 0, 1), true);
      for (int k = 0; k < n; ++k) t(k, k) = k;
      if (!is_complex(dtype)) {
        t(2, 2) = t(1, 2) = 1;
        t(2, 1) = -2;
      }
      const auto below = [&](const Matrix& a) {
        return tabulate(n, n,
                        [&](int i, int j) { return i > j && t(i, j) == 0.0 ? a(i, j) : 0.0; });
      };
      const Matrix c = random_matrix(n, dtype, 2);
      for (const bool transpose : {false, true}) {
        const Problem problem{Operation::solve_commutator, dtype, 1, n, n,
                              {.transpose = transpose}};
        const Matrix x = run_cases(plan_for(problem, 1), {{"", {t, c, c}}})[0].outputs[0];
        const Matrix s = transpose ? adjoint(t) : t;
        expect_near(below(s * x - x * s), below(c), dtype);
        EXPECT_TRUE(same_bits(x, below(x)));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, FromSchur, testing::ValuesIn(routes_with_lapack()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
