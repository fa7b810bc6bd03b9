// expm and its Frechet derivative, through each tier of a program.
#include "linalg/functions/programs/plan.hpp"
#include "support/functions.hpp"

namespace shoal::test {
namespace {

using functions::Tier;
using functions::Tuning;

struct Variant {
  int n;
  std::optional<Tuning> tuning;
  std::string kernel;
};

class Exponential : public MatrixFunctions {
 protected:
  static std::vector<Variant> variants() {
    if (by_lapack())
      return {{1, {}, blas_products}, {5, {}, blas_products}, {32, {}, blas_products}};
    const auto tiles = [](int parts, bool tensor_cores) {
      return Tuning{Tier::in_memory, 128, tensor_cores, 8, 16, parts, parts > 1, 0};
    };
    std::vector<Variant> list{{1, {}, ""},
                              {2, {}, "in registers"},
                              {3, {}, ""},
                              {4, {}, ""},
                              {5, Tuning{Tier::block, 32}, "on chip"},
                              {18, Tuning{Tier::block, 96}, "on chip"},
                              {9, Tuning{Tier::block, 64, false}, "on chip"},
                              {10, tiles(1, false), "by tiles"},
                              {19, tiles(3, true), "by tiles"}};
    for (const int n : {6, 8}) list.push_back({n, {}, "on chip"});
    if (!slow())
      list.push_back({35, Tuning{Tier::in_memory, 256, true, 32, 32, 2, false, 0}, "by tiles"});
    return list;
  }

  template <class Program>
  static Plan plan_of(Program program, Operation operation, Dtype dtype, const Variant& variant) {
    const Problem problem{operation, dtype, 3, variant.n, variant.n};
    if (!variant.tuning) return plan_for(problem, problem.batch);
    return functions::ProgramLaunch(program, problem, GetParam().device, variant.tuning)
        .plan(problem, "", functions::operands_of);
  }
};

TEST_P(Exponential, QuickEachMatrixHasItsOwnSquarings) {
  for (const Dtype dtype : dtypes()) {
    for (const Variant& variant : variants()) {
      const Plan plan = plan_of(functions::Exponential{}, Operation::expm, dtype, variant);
      std::vector<Case> cases{{"", {disk_matrix(variant.n, dtype, 1, 0, 0.1)}},
                              {"", {disk_matrix(variant.n, dtype, 2, -3, 5)}}};
      expect_solved(plan, cases, variant.kernel, [&](const auto& in, const auto& out) {
        expect_near(out[0], exponential(in[0]), dtype, std::max(norm(in[0]), 1.0));
      });
      cases.push_back(cases[0]);
      if (!emulated()) expect_repeatable(plan, cases);
    }
  }
}

TEST_P(Exponential, QuickTheDerivativeIsACornerOfALargerExponential) {
  if (by_lapack()) GTEST_SKIP() << "it has only the native route";
  for (const Dtype dtype : dtypes()) {
    for (const Variant& variant : variants()) {
      const int n = variant.n;
      const Matrix e = random_matrix(n, dtype, 3);
      const std::vector<Case> cases{{"", {disk_matrix(n, dtype, 1, 0, 3), e}},
                                    {"", {disk_matrix(n, dtype, 2, 0, 0.1), scaled(e, -100)}}};
      expect_solved(
          plan_of(functions::ExponentialFrechet{}, Operation::expm_frechet, dtype, variant), cases,
          variant.kernel, [&](const auto& in, const auto& out) {
            const Matrix both = exponential(tabulate(2 * n, 2 * n, [&](int i, int j) {
              if (i / n == j / n) return in[0](i % n, j % n);
              return i < j ? in[1](i, j - n) / (1.0 * n) : 0.0;
            }));
            expect_near(out[0],
                        tabulate(n, n, [&](int i, int j) { return both(i, n + j) * (1.0 * n); }),
                        dtype, 3);
          });
    }
  }
}

// Only the second try, in twice the precision, is this accurate.
TEST_P(Exponential, QuickSquaringsThatCancelAreMadeAgain) {
  for (const Dtype dtype : dtypes()) {
    for (const Variant& variant : variants()) {
      const int n = variant.n;
      const bool is_single = is_single_precision(dtype);
      const int order = std::min(n, is_single ? 3 : 4);
      const Number size{is_single ? 131.0 : 701.0, is_complex(dtype) ? 33.0 : 0.0};
      const auto corner = [&](const auto& entry) {
        return tabulate(
            n, n, [&](int i, int j) { return std::max(i, j) < order ? Number(entry(i - j)) : 0; });
      };
      const Matrix a = corner([](int below) { return below == 0 || below == 1 ? 1 : 0; }) *
                       corner([&](int below) { return below == -1 ? size : 0; }) *
                       corner([](int below) { return below < 0 ? 0 : 1 - below % 2 * 2; });
      const Matrix series = combination(1, combination(1, identity(n), 1, a), 0.5,
                                        a * combination(1, a, 1.0 / 3, a * a));
      expect_solved(plan_of(functions::Exponential{}, Operation::expm, dtype, variant),
                    {{"", {a}}, {"", {a}}}, variant.kernel,
                    [&](const auto&, const auto& out) { expect_near(out[0], series, dtype); });
      if (by_lapack() || (emulated() && n > 8)) continue;
      const Case along_identity{"", {a, identity(n)}};
      expect_solved(
          plan_of(functions::ExponentialFrechet{}, Operation::expm_frechet, dtype, variant),
          {along_identity, along_identity}, variant.kernel,
          [&](const auto&, const auto& out) { expect_near(out[0], series, dtype); });
    }
  }
}

TEST_P(Exponential, AHugeNormEnds) {
  for (const Dtype dtype : dtypes()) {
    const Matrix decays = scaled(disk_matrix(5, dtype, 1, -2, 1), exponent_range(dtype) - 2);
    const std::vector<Result> results = run_on(plan_for({Operation::expm, dtype, 2, 5, 5}, 2),
                                               {decays, combination(-1, decays, 0, decays)});
    EXPECT_EQ(results[0].info, 0);
    EXPECT_EQ(norm(results[0].outputs[0]), 0);
    EXPECT_EQ(results[1].info, info_outside_domain);
    EXPECT_TRUE(is_all_nan(results[1].outputs[0]));
  }
}

INSTANTIATE_TEST_SUITE_P(, Exponential, testing::ValuesIn(routes_with_lapack()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
