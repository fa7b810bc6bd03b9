// Hermitian functions, polar and their derivatives, through each of their kernels.
#include "linalg/functions/programs/plan.hpp"
#include "linalg/functions/spectral/plan.hpp"
#include "support/functions.hpp"

namespace shoal::test {
namespace {

using functions::Tier;

struct Variant {
  int n;
  functions::SpectralTuning tuning;
  std::string kernel;
};

constexpr functions::Tuning small_tiles{Tier::in_memory, 128, true, 8, 8, 2, false, 0};

class FromSpectrum : public MatrixFunctions {
 protected:
  static std::vector<Variant> variants() {
    if (by_lapack())
      return {{1, {}, blas_products}, {3, {}, blas_products}, {18, {}, blas_products}};
    std::vector<Variant> list{
        {2, {}, "Jacobi"},
        {3, {}, "Jacobi"},
        {4, {}, "Jacobi"},
        {1, {}, "QR iteration"},
        {7, {eigh_svd::Tuning{Method::iteration, 4}, {}}, "QR iteration"},
        {9, {eigh_svd::Tuning{Method::divide_on_chip, 64}, {}}, "divide and conquer"},
        {5, {{}, functions::Tuning{Tier::block}}, "products on chip"},
        {10, {{}, small_tiles}, "products by tiles"}};
    if (slow()) return list;
    list.push_back({18, {}, ""});
    if (GetParam().device.platform == Platform::cpu) return list;
    list.push_back(
        {16, {eigh_svd::Tuning{Method::iteration_in_registers, 8}, {}}, "registers, QR iteration"});
    for (const int n : {32, 64})
      list.push_back(
          {n, {eigh_svd::Tuning{Method::divide_in_registers, n}, {}}, "registers, divide"});
    return list;
  }

  static Problem problem_of(Operation operation, Dtype dtype, int rows, int cols,
                            const Options& options) {
    return {operation, dtype, 2, rows, cols, options, backend()};
  }

  static Matrix definite(int n, Dtype dtype) { return hermitian(disk_matrix(n, dtype, 1, 3, 1)); }

  /// The derivative's kernel on its table's tier, or on tiles.
  template <class Program>
  static Plan derivative(Program program, const Problem& problem) {
    if (problem.cols != 10) return plan_for(problem, problem.batch);
    return functions::ProgramLaunch(program, problem, GetParam().device, small_tiles)
        .plan(problem, "", [problem](const Buffers& buffers) {
          functions::Operands operands = functions::operands_of(buffers);
          operands.function = functions::function_of(problem);
          operands.adjoint = problem.options.transpose;
          return operands;
        });
  }
};

TEST_P(FromSpectrum, QuickAHermitianRootIsUndone) {
  for (const Dtype dtype : dtypes()) {
    for (const Variant& variant : variants()) {
      const Matrix a = definite(variant.n, dtype);
      for (const bool factors : {false, true}) {
        const Problem problem =
            problem_of(Operation::sqrtm, dtype, variant.n, variant.n,
                       {.upper = factors, .factors = factors, .hermitian = true});
        expect_solved(functions::plan_hermitian(problem, GetParam().device, variant.tuning),
                      {{"", {only_triangle(a, factors)}}}, variant.kernel,
                      [&](const auto&, const auto& out) {
                        expect_near(out[0] * out[0], a, dtype);
                        EXPECT_EQ(norm(out[0] - adjoint(out[0])), 0);
                        if (factors)
                          expect_near(out[2] * diagonal(out[1]) * adjoint(out[2]), a, dtype);
                      });
      }
      const Problem singular =
          problem_of(Operation::logm, dtype, variant.n, variant.n, {.hermitian = true});
      const auto results =
          run_on(functions::plan_hermitian(singular, GetParam().device, variant.tuning),
                 {Matrix(a.rows, a.cols), a});
      EXPECT_EQ(results[0].info, info_outside_domain);
      EXPECT_TRUE(is_all_nan(results[0].outputs[0]));
      expect_near(exponential(results[1].outputs[0]), a, dtype);
    }
  }
}

TEST_P(FromSpectrum, QuickThePolarFactorsMultiplyToTheMatrix) {
  for (const Dtype dtype : dtypes()) {
    for (const Variant& variant : variants()) {
      const int n = variant.n;
      for (const bool left : {false, true}) {
        const bool needs_square = variant.kernel.starts_with("registers") || n <= 4;
        const int cols = left && !needs_square ? n + 2 : n;
        const Options options{.left = left, .factors = left, .proper = !left && !is_complex(dtype)};
        // Its determinant is negative, so a proper U leaves P one negative eigenvalue.
        const Matrix mirrored =
            rounded(reflected(definite(n, dtype), random_matrix(n, dtype, 2)), dtype);
        const Matrix a = left ? random_matrix(n, cols, dtype, 1) : mirrored;
        expect_solved(functions::plan_polar(problem_of(Operation::polar, dtype, n, cols, options),
                                            GetParam().device, variant.tuning),
                      {{"", {a}}}, variant.kernel, [&](const auto&, const auto& out) {
                        expect_near(left ? out[1] * out[0] : out[0] * out[1], a, dtype);
                        expect_near(out[0] * adjoint(out[0]), identity(n), dtype);
                        EXPECT_EQ(norm(out[1] - adjoint(out[1])), 0);
                        if (!left) {
                          EXPECT_EQ(frobenius_norm(out[1] - definite(n, dtype)) > 1,
                                    options.proper);
                        }
                      });
      }
    }
  }
}

TEST_P(FromSpectrum, QuickPolarsIterationTakesAnyRank) {
  if (by_lapack()) GTEST_SKIP() << "it has only the native route";
  for (const Dtype dtype : dtypes()) {
    for (const bool left : {false, true}) {
      if (slow() && left != is_complex(dtype)) continue;
      const int rows = left ? 5 : 10;
      const int cols = left ? 7 : 9;
      const Matrix a = scaled(random_matrix(rows, cols, dtype, 1), 100);
      const Matrix ones = tabulate(rows, cols, [](int, int j) { return j == 0 ? 0 : 1; });
      const Problem problem = problem_of(Operation::polar, dtype, rows, cols, {.left = left});
      const Plan plan = functions::plan_polar(problem, GetParam().device, {{}, {}, small_tiles});
      for (const Matrix& input : {a, ones}) {
        expect_solved(plan, {{"", {input}}}, "quintic", [&](const auto&, const auto& out) {
          expect_near(left ? out[1] * out[0] : out[0] * out[1], input, dtype);
          expect_near(left ? out[0] * adjoint(out[0]) : adjoint(out[0]) * out[0],
                      identity(out[1].rows), dtype);
          for (int k = 0; k < out[1].rows; ++k)
            EXPECT_GE(out[1](k, k).real(), -epsilon(dtype) * norm(input));
        });
      }
    }
  }
}

TEST_P(FromSpectrum, QuickPolarOverflowsOnlyIfItsHermitianFactorDoes) {
  for (const Dtype dtype : dtypes()) {
    const int top = exponent_range(dtype) + 1;
    std::vector<Variant> list = variants();
    list.push_back({9, {{}, {}, small_tiles}, "quintic"});
    for (const Variant& variant : list) {
      const int n = variant.n;
      if (n == 1) continue;
      // The largest singular value of each overflows.
      const Matrix a = tabulate(n, n, [](int i, int j) { return i == j ? 1.75 : 1.25; });
      const Matrix line = tabulate(n, n, [](int i, int j) { return i * j == 0 ? 1.75 : 0; });
      for (const bool left : {false, true}) {
        const Problem problem = problem_of(Operation::polar, dtype, n, n, {.left = left});
        const Plan plan = functions::plan_polar(problem, GetParam().device, variant.tuning);
        SCOPED_TRACE(describe(problem) + " by " + plan.kernel);
        EXPECT_NE(plan.kernel.find(variant.kernel), std::string::npos);
        const auto results = run_on(plan, {scaled(a, top), scaled(line, top)});
        EXPECT_EQ(results[0].info, 0);
        expect_near(results[0].outputs[0], identity(n), dtype, 2 * n);
        expect_near(scaled(results[0].outputs[1], -top), a, dtype);
        EXPECT_EQ(results[1].info, info_outside_domain);
        EXPECT_TRUE(is_all_nan(results[1].outputs[0]) && is_all_nan(results[1].outputs[1]));
      }
    }
  }
}

TEST_P(FromSpectrum, QuickTheDerivativeOfASquareIsAProduct) {
  if (by_lapack()) GTEST_SKIP() << "it has only the native route";
  for (const Dtype dtype : dtypes()) {
    for (const int n : {1, 2, 3, 4, 10, 17}) {
      const Matrix v = rounded(reflected(identity(n), random_matrix(n, dtype, 1)), dtype);
      const Matrix w = tabulate(n, 1, [](int k, int) { return 1 + std::floor(k / 2.0); });
      const Matrix a = v * diagonal(w) * adjoint(v);
      const Matrix e = hermitian(random_matrix(n, dtype, 2));
      const Matrix l = combination(1, a * e, 1, e * a);
      for (const bool transpose : {false, true}) {
        Problem problem =
            problem_of(Operation::powmh_frechet, dtype, n, n, {.transpose = transpose});
        problem.power = 2;
        const Matrix folded =
            combination(2, triangle(l, false), -1, triangle(triangle(l, false), true));
        expect_solved(derivative(functions::HermitianFrechet{}, problem),
                      {{"", {v, transpose ? e : only_triangle(e, false), w}}}, "",
                      [&](const auto&, const auto& out) {
                        expect_near(out[0], transpose ? folded : l, dtype);
                      });
      }
      const auto product =
          run_cases(plan_for({Operation::from_eigh, dtype, 1, n, n}, 1), {{"", {v, w}}});
      expect_near(product[0].outputs[0], a, dtype);
    }
  }
}

TEST_P(FromSpectrum, QuickTheDerivativeOfPolarKeepsItsFactorsProperties) {
  if (by_lapack()) GTEST_SKIP() << "it has only the native route";
  for (const Dtype dtype : dtypes()) {
    for (const auto& [m, n] : {std::pair{2, 2}, {3, 3}, {4, 4}, {6, 3}, {13, 10}}) {
      const Matrix columns = tabulate(m, n, [](int i, int j) { return i == j ? 1 : 0; });
      const Matrix w = rounded(reflected(columns, random_matrix(m, dtype, 1)), dtype);
      const Matrix vh = rounded(reflected(identity(n), random_matrix(n, dtype, 2)), dtype);
      const Matrix s = tabulate(n, 1, [](int k, int) { return k < 2 ? 2 : 1; });
      expect_solved(derivative(functions::PolarFrechet{},
                               problem_of(Operation::polar_frechet, dtype, m, n, {})),
                    {{"", {w, vh, random_matrix(m, n, dtype, 3), s}}}, "",
                    [&](const auto& in, const auto& out) {
                      // E - dU P is U dP, with a Hermitian dP, and U^H dU is skew-Hermitian.
                      const Matrix u = w * vh;
                      const Matrix rest = in[2] - out[0] * adjoint(vh) * diagonal(s) * vh;
                      expect_near(u * adjoint(adjoint(u) * rest), rest, dtype);
                      EXPECT_LE(norm(combination(1, adjoint(u) * out[0], 1, adjoint(out[0]) * u)),
                                30 * m * epsilon(dtype) * norm(in[2]));
                    });
    }
  }
}

TEST_P(FromSpectrum, TheHermitianFactorOfAnEmptyMatrixIsZero) {
  const auto results =
      run_on(plan_for({Operation::polar, Dtype::float32, 1, 0, 3}, 1), {Matrix(0, 3)});
  EXPECT_EQ(results[0].outputs[1].rows, 3);
  EXPECT_EQ(norm(results[0].outputs[1]), 0);
}

INSTANTIATE_TEST_SUITE_P(, FromSpectrum, testing::ValuesIn(routes_with_lapack()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
