// lstsq, qr_lstsq and pinv on every route.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "derived.hpp"
#include "linalg/least_squares/by_qr/plan.hpp"
#include "linalg/least_squares/plan.hpp"

namespace shoal::test {
namespace {

using Inputs = std::vector<Matrix>;

constexpr Operation both_operations[] = {Operation::lstsq, Operation::qr_lstsq};

Problem lstsq_of(int rows, int cols, int sides, Dtype dtype,
                 Operation operation = Operation::lstsq) {
  return {operation, dtype, 1, rows, cols, {}, Backend::automatic, sides};
}

Problem qr_lstsq_of(int rows, int cols, int sides, Dtype dtype) {
  return lstsq_of(rows, cols, sides, dtype, Operation::qr_lstsq);
}

/// Of the svd that comes with the result.
int rank_of(const Problem& problem, const Result& result) {
  const std::vector<Number>& s = result.outputs[result.outputs.size() - 2].entries;
  const double eps = epsilon(problem.dtype);
  const double rtol = problem.rtol.value_or(
      std::min(static_cast<double>(std::max(problem.rows, problem.cols)) * eps, std::sqrt(eps)));
  return static_cast<int>(
      std::ranges::count_if(s, [&](Number value) { return value.real() > rtol * s[0].real(); }));
}

/// Expects x to solve a nearby problem, and to lie in the span of the vectors that count.
void expect_least_squares(const Problem& problem, const Matrix& given, const Matrix& given_b,
                          const Result& result) {
  EXPECT_EQ(result.info, info_ok);
  const int rank = rank_of(problem, result);
  if (problem.operation == Operation::lstsq) {
    EXPECT_EQ(result.outputs[1](0, 0).real(), rank);
  }
  const int a_size = peak_exponent(given);
  const int b_size = peak_exponent(given_b);
  const Matrix a = scaled(given, -a_size);
  const Matrix b = scaled(given_b, -b_size);
  const Matrix x = scaled(result.outputs[0], a_size - b_size);
  // Singular values among the subnormal numbers have fewer digits.
  const double coarseness = std::ldexp(1.0, std::max(-exponent_range(problem.dtype) - a_size, 0));
  const double bound =
      accuracy_bound * std::max(a.rows, a.cols) * epsilon(problem.dtype) * coarseness;
  const double size = frobenius_norm(a);
  EXPECT_LE(frobenius_norm(adjoint(a) * (b - a * x)),
            bound * size * (size * frobenius_norm(x) + frobenius_norm(b)));
  const Matrix kept = tabulate(rank, a.cols, result.outputs.back());
  EXPECT_LE(frobenius_norm(x - adjoint(kept) * (kept * x)), bound * frobenius_norm(x));
}

/// Expects qr_lstsq's result to be lstsq's, as far as rounding lets the two agree.
void expect_same_solution(const Problem& problem, const Inputs& inputs, const Result& result,
                          const Result& by_svd) {
  ASSERT_EQ(result.info, by_svd.info);
  const int a_size = peak_exponent(inputs[0]);
  const int b_size = peak_exponent(inputs[1]);
  const Matrix s = scaled(by_svd.outputs[3], -a_size);
  const auto value = [&](int l) { return l < s.rows ? s(l, 0).real() : 0; };
  const double coarseness = std::ldexp(1.0, std::max(-exponent_range(problem.dtype) - a_size, 0));
  const double noise = 4 * std::sqrt(least_squares::long_side(problem)) * epsilon(problem.dtype) *
                       coarseness * value(0);
  const double cutoff = least_squares::rtol_of(problem) * value(0);
  const auto rank = static_cast<int>(result.outputs[1](0, 0).real());
  EXPECT_LE(value(rank), cutoff + noise);
  const Matrix x = scaled(result.outputs[0], a_size - b_size);
  if (rank == 0) {
    EXPECT_EQ(norm(x), 0);
    return;
  }
  EXPECT_GE(value(rank - 1), cutoff - noise);
  const Matrix a = scaled(inputs[0], -a_size);
  const Matrix b = scaled(inputs[1], -b_size);
  const Matrix residual = b - a * x;
  EXPECT_LE(frobenius_norm(adjoint(a) * residual),
            (value(rank) + 4 * noise) * (value(0) * frobenius_norm(x) + frobenius_norm(b)));
  if (rank != by_svd.outputs[1](0, 0).real()) return;
  // Wedin's bound.
  EXPECT_LE(frobenius_norm(x - scaled(by_svd.outputs[0], a_size - b_size)),
            4 * noise / (value(rank - 1) - value(rank)) *
                (frobenius_norm(x) + frobenius_norm(residual) / value(rank - 1)));
}

class DerivedLeastSquares : public Derived {
 protected:
  /// With b of the size of a, so that x is representable.
  static std::vector<Case> with_sides(const Problem& problem, const std::vector<NamedMatrix>& all) {
    std::vector<Case> cases;
    for (const auto& [name, a] : all) {
      const Matrix b =
          random_matrix(a.rows, static_cast<int>(problem.right_hand_sides), problem.dtype, 7);
      cases.push_back({name, {a, rounded(scaled(b, peak_exponent(a) - 1), problem.dtype)}});
    }
    return cases;
  }

  static std::vector<NamedMatrix> hard(const Problem& problem) {
    return hard_spectral_matrices(Operation::svd, static_cast<int>(problem.rows),
                                  static_cast<int>(problem.cols), problem.dtype);
  }

  static void check(const Problem& problem, const std::vector<Case>& cases,
                    const std::string& kernel) {
    expect_all(problem, cases, kernel, [&](const Inputs& inputs, const Result& result) {
      const Matrix& a = inputs[0];
      expect_least_squares(problem, a, inputs.size() > 1 ? inputs[1] : identity(a.rows), result);
    });
  }

  /// Compares a plan of qr_lstsq with lstsq, which runs on the CPU where this device is slow.
  static void compare(const Plan& chosen, const std::vector<Case>& cases,
                      const std::string& kernel) {
    Problem problem = chosen.problem;
    problem.operation = Operation::lstsq;
    const auto by_svd = run_cases(plan(problem, emulated() ? Device{} : chosen.device), cases);
    std::size_t k = 0;
    expect_all(chosen, cases, chosen.route == Backend::native ? kernel : "geqrf",
               [&](const Inputs& inputs, const Result& result) {
                 expect_same_solution(problem, inputs, result, by_svd[k++]);
               });
  }

  /// Random, with columns whose sizes span so many powers of two.
  static NamedMatrix graded(const Problem& problem, int octaves) {
    const auto cols = static_cast<int>(problem.cols);
    const Matrix a = random_matrix(static_cast<int>(problem.rows), cols, problem.dtype, octaves);
    return {"graded by " + std::to_string(octaves), tabulate(a.rows, cols, [&](int i, int j) {
              return a(i, j) * std::exp2(octaves * j / cols);
            })};
  }
};

TEST_P(DerivedLeastSquares, SolvesHardSmallProblems) {
  int turn = 0;
  for (const Dtype dtype : dtypes()) {
    for (const auto& [rows, cols] : {std::pair{1, 1}, {3, 3}, {9, 1}, {5, 3}, {21, 8}, {4, 11}}) {
      const Problem problem = lstsq_of(rows, cols, 1 + ++turn % 3, dtype);
      check(problem, with_sides(problem, affordable(hard(problem), turn)), "columns");
    }
  }
}

TEST_P(DerivedLeastSquares, SolvesHardLargeProblems) {
  if (emulated()) GTEST_SKIP() << "the quick test runs these kernels on the emulated lanes";
  int turn = 0;
  for (const Dtype dtype : slow() ? dtypes().first(1) : dtypes()) {
    const int longer = 10'000 / static_cast<int>(size_of(dtype));
    for (const Problem& problem : {lstsq_of(longer, 5, 2, dtype), lstsq_of(5, longer, 5, dtype)}) {
      check(problem, with_sides(problem, affordable(hard(problem), ++turn)), "lstsq: products");
    }
  }
}

TEST_P(DerivedLeastSquares, SolvesHardSmallProblemsByQr) {
  int turn = 0;
  for (const Dtype dtype : dtypes()) {
    for (const auto& [rows, cols] :
         {std::pair{1, 1}, {3, 3}, {9, 1}, {1, 6}, {5, 3}, {21, 8}, {4, 11}, {33, 30}}) {
      if (slow() && rows > 21) continue;
      const Problem problem = qr_lstsq_of(rows, cols, 1 + ++turn % 3, dtype);
      const auto cases = with_sides(problem, affordable(hard(problem), turn));
      compare(plan_for(problem, cases.size()), cases, "QR on chip; in doubt, Jacobi");
    }
  }
}

TEST_P(DerivedLeastSquares, SolvesHardLargeProblemsByQr) {
  if (slow()) GTEST_SKIP() << "the quick test runs these kernels on small matrices";
  int turn = 0;
  for (const auto& [problem, kernel] :
       {std::pair{qr_lstsq_of(12'000, 5, 2, Dtype::float32), "in segments"},
        {qr_lstsq_of(3, 5000, 6, Dtype::complex128), "in segments"},
        {qr_lstsq_of(100, 70, 1, Dtype::float64), "; in doubt, svd: "},
        {qr_lstsq_of(70, 100, 1, Dtype::float64), "lstsq: products"}}) {
    auto all = hard(problem);
    std::erase_if(all, [&](const NamedMatrix&) { return ++turn % 3 != 1; });
    compare(plan_for(problem, all.size()), with_sides(problem, all), kernel);
  }
}

TEST_P(DerivedLeastSquares, QuickRepeatsItsBitsOnEveryPathOfQr) {
  if (GetParam().backend != Backend::native) GTEST_SKIP() << "LAPACK has no tiers";
  const int warp = warp_width(GetParam());
  struct Path {
    int rows;
    int cols;
    least_squares::QrTuning tuning;
    const char* kernel;
  };
  const Path paths[] = {
      {9, 5, {direct::Tuning{.lanes = 2}}, "chip; in doubt, Jacobi"},
      {5, 9, {direct::Tuning{.lanes = 4}}, "chip; in doubt, Jacobi"},
      {14, 6, {direct::Tuning{.lanes = 2 * warp, .chunk_limit = 2}}, "chip; in doubt, Jacobi"},
      {6, 6, {direct::Tuning{.lanes = 2 * warp, .warp_panel = false}}, "chip; in doubt, Jacobi"},
      {29, 2, {direct::Tuning{.chunk_limit = 2}, 7}, "segments; in doubt, Jacobi"},
      {2, 29, {direct::Tuning{.chunk_limit = 2}, 7}, "segments; in doubt, Jacobi"},
      {13, 3, {direct::Tuning{}, 9, true}, "segments; in doubt, svd: "}};
  int turn = 0;
  for (const auto& [rows, cols, tuning, kernel] : paths) {
    Problem problem = qr_lstsq_of(rows, cols, 3, some_dtypes[++turn / 2 % 2]);
    const Matrix random = graded(problem, 1).matrix;
    const int range = exponent_range(problem.dtype);
    const auto changed = [&](const auto& entry) {
      return rounded(tabulate(rows, cols, entry), problem.dtype);
    };
    const auto cases = with_sides(
        problem,
        {{"of two sizes", changed([&](int i, int j) {
            return random(i, j) * std::exp2(range - (i + j < 9 ? 1 : 4));
          })},
         {"deficient",
          changed([&](int i, int j) { return random(i % (rows - 1), j % (cols - 1)); })},
         {"ill-conditioned", changed([&](int i, int j) { return random(i, j) + 500.0; })}});
    problem.batch = static_cast<std::int64_t>(cases.size());
    const auto chosen = least_squares::plan_by_qr(problem, GetParam().device, tuning);
    if (!chosen) FAIL() << "no plan for " << describe(problem);
    compare(*chosen, cases, kernel);
    expect_repeatable(*chosen, cases);
  }
}

TEST_P(DerivedLeastSquares, DoubtsATriangleWhoseDiagonalHidesItsRank) {
  // Kahan's matrix, which even column pivoting leaves as it is.
  const int n = slow() ? 16 : 40;
  Problem problem = qr_lstsq_of(n, n, 1, Dtype::float64);
  problem.rtol = slow() ? 2e-3 : 1e-6;
  const Matrix a = tabulate(n, n, [](int i, int j) {
    return i > j ? 0 : std::pow(0.9, i) * (i == j ? 1 : -std::sqrt(0.19));
  });
  const auto cases = with_sides(problem, {{"", a}});
  EXPECT_EQ(run_cases(plan_for(problem, 1), cases)[0].outputs[1](0, 0).real(), n - 1);
}

TEST_P(DerivedLeastSquares, KeepsTheLightRowsOfAWeightedProblem) {
  for (const Operation operation : both_operations) {
    const Problem problem = lstsq_of(20, 6, 1, Dtype::float32, operation);
    const Matrix random = random_matrix(20, 6, problem.dtype, 1);
    const Matrix a = tabulate(20, 6, [&](int i, int j) {
      return std::round(64 * random(i, j).real()) * (i < 17 ? 1 : 0x1p14);
    });
    const Matrix x{{1}, {2}, {3}, {-1}, {-2}, {-3}};
    const Result result = run_cases(plan_for(problem, 1), {{"", {a, a * x}}})[0];
    EXPECT_LE(norm(result.outputs[0] - x), 1e-5) << name(operation);
  }
}

TEST_P(DerivedLeastSquares, InvertsHardMatrices) {
  int turn = 0;
  for (const Dtype dtype : dtypes()) {
    for (const auto& [rows, cols] : {std::pair{1, 1}, {4, 4}, {13, 6}, {3, 9}}) {
      const Problem problem{Operation::pinv, dtype, 1, rows, cols};
      std::vector<Case> cases;
      for (const auto& [name, a] : affordable(hard(problem), ++turn)) {
        // The inverse of a smaller one need not be representable.
        if (peak_exponent(a) > 60 - exponent_range(dtype)) cases.push_back({name, {a}});
      }
      check(problem, cases, GetParam().name == "cpu" ? "SIMD" : "pinv: products");
    }
  }
}

TEST_P(DerivedLeastSquares, QuickRepeatsItsBitsInEveryKernel) {
  for (const Dtype dtype : some_dtypes) {
    const int digits = -std::ilogb(epsilon(dtype));
    for (const auto& [problem, kernel] : {std::pair{lstsq_of(19, 5, 2, dtype), "refined columns"},
                                          {lstsq_of(2, 2, 1, dtype), "lstsq: columns"},
                                          {lstsq_of(3100, 2, 1, dtype), "lstsq: products"}}) {
      const auto cases = with_sides(problem, {graded(problem, 10), graded(problem, digits - 4)});
      check(problem, cases, kernel);
      if (problem.rows < 100 || !emulated()) expect_repeatable(problem, cases);
    }
    const Problem problem{Operation::pinv, dtype, 1, 5, 7};
    const std::vector<Case> cases{{"", {graded(problem, 1).matrix}}, {"zero", {{5, 7}}}};
    check(problem, cases, "pinv: products");
    expect_repeatable(problem, cases);
  }
}

TEST_P(DerivedLeastSquares, SolvesForManyRightHandSides) {
  const Problem problem = lstsq_of(6, 3, emulated() ? 2100 : 20'000, Dtype::float32);
  check(problem, with_sides(problem, {graded(problem, 12)}), "refined columns");
  const Problem by_qr = qr_lstsq_of(6, 3, emulated() ? 300 : 20'001, Dtype::float32);
  compare(plan_for(by_qr, 1), with_sides(by_qr, {graded(by_qr, 12)}), "QR on chip");
}

TEST_P(DerivedLeastSquares, CutsTheSpectrumAtRtol) {
  for (const Operation operation : both_operations) {
    const std::vector<Case> cases{{"", {{{8, 0, 0}, {0, 2, 0}, {0, 0, 0}}, {{8}, {8}, {8}}}}};
    for (const auto& [rtol, rank] : {std::pair{0.0, 2}, {0.24, 2}, {0.25, 1}, {1.0, 0}}) {
      Problem problem = lstsq_of(3, 3, 1, Dtype::float32, operation);
      problem.rtol = rtol;
      const Result result = run_cases(plan_for(problem, 1), cases)[0];
      EXPECT_EQ(result.outputs[1](0, 0).real(), rank);
      const Matrix expected{{rank > 0 ? 1.0 : 0.0}, {rank > 1 ? 4.0 : 0.0}, {0}};
      EXPECT_LE(norm(result.outputs[0] - expected), 1e-6);
    }
  }
}

TEST_P(DerivedLeastSquares, SolvesWhereTheNormOverflows) {
  for (const Operation operation : both_operations) {
    for (const int rows : {2, 40, 14000}) {
      const Problem problem = lstsq_of(rows, 2, 1, Dtype::float32, operation);
      // The later rows are smaller, so that the segments of a tall matrix differ in their scales.
      const auto size = [](int i) { return i < 7000 ? 3e38 : 1e30; };
      const Matrix a =
          tabulate(rows, 2, [&](int i, int j) { return size(i) * (1 - 2 * (i * j % 2)); });
      auto cases = with_sides(problem, {{"huge", a}});
      cases[0].inputs[1] = tabulate(rows, 1, [&](int i, int) { return i % 2 == 0 ? size(i) : 0; });
      const Result result = run_cases(plan_for(problem, 1), cases)[0];
      EXPECT_EQ(result.info, info_ok);
      EXPECT_LE(norm(result.outputs[0] - Matrix{{0.5}, {0.5}}), 1e-4) << rows << " rows";
      EXPECT_EQ(result.outputs[1](0, 0).real(), 2);
      if (operation == Operation::lstsq) {
        EXPECT_EQ(result.outputs[3](0, 0).real(), INFINITY);
      }
    }
  }
}

TEST_P(DerivedLeastSquares, KeepsAFailureToItsMatrixOrColumn) {
  for (const Operation operation : both_operations) {
    for (const int rows : {4, emulated() ? 5 : 4000}) {
      const Problem problem = lstsq_of(rows, 2, 2, Dtype::float64, operation);
      const NamedMatrix good = graded(problem, 20);
      auto cases = with_sides(problem, {good, good, good, {"zero", {rows, 2}}});
      cases[1].inputs[0](1, 1) = quiet_nan;
      cases[2].inputs[1](2, 0) = cases[3].inputs[1](2, 0) = quiet_nan;
      const auto results = run_cases(plan_for(problem, cases.size()), cases);
      if (operation == Operation::lstsq)
        expect_least_squares(problem, cases[0].inputs[0], cases[0].inputs[1], results[0]);
      EXPECT_EQ(results[0].info, info_ok);
      EXPECT_TRUE(is_all_nan(results[1].outputs[0]));
      EXPECT_EQ(results[1].outputs[1](0, 0).real(), 0);
      EXPECT_EQ(results[1].info, info_not_finite);
      for (const int j : {0, 1}) {
        for (const int k : {2, 3}) EXPECT_TRUE(std::isnan(results[k].outputs[0](j, 0).real()));
        EXPECT_EQ(results[2].outputs[0](j, 1), results[0].outputs[0](j, 1));
        EXPECT_EQ(results[3].outputs[0](j, 1), 0.0);
      }
    }
  }
}

TEST_P(DerivedLeastSquares, SolvesEmptyProblems) {
  for (const Operation operation : both_operations) {
    for (const auto& [rows, cols, sides] : {std::array{0, 3, 2}, {3, 0, 2}, {0, 0, 0}, {3, 2, 0}}) {
      const Problem problem = lstsq_of(rows, cols, sides, Dtype::complex64, operation);
      const Matrix a = random_matrix(rows, cols, problem.dtype, 1);
      const Result result = run_cases(plan_for(problem, 1), {{"", {a, {rows, sides}}}})[0];
      EXPECT_TRUE(same_bits(result.outputs[0], Matrix(cols, sides)));
      EXPECT_EQ(result.outputs[1](0, 0).real(), std::min(rows, cols));
      EXPECT_EQ(result.info, info_ok);
    }
  }
}

struct Regression {
  Case data;
  std::vector<double> certified;
};

/// One of NIST's files: a polynomial in one predictor, or linear in several.
Regression read_regression(const std::filesystem::path& path) {
  std::ifstream file(path);
  Regression regression;
  std::vector<std::vector<double>> table;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    std::istringstream words(line);
    std::string parameter;
    double value = 0;
    if (number > 60) {
      const std::vector<double> row{std::istream_iterator<double>(words), {}};
      if (!row.empty()) table.push_back(row);
    } else if (number > 30 && words >> parameter >> value && parameter.starts_with('B')) {
      regression.certified.push_back(value);
    }
  }
  const auto rows = static_cast<int>(table.size());
  const auto cols = static_cast<int>(regression.certified.size());
  const auto term = [&](int i, int j) {
    if (table[i].size() > 2) return j == 0 ? 1 : table[i][j];
    return std::pow(table[i][1], cols == 1 ? 1 : j);
  };
  regression.data.inputs = {tabulate(rows, cols, term),
                            tabulate(rows, 1, [&](int i, int) { return table[i][0]; })};
  return regression;
}

TEST_P(DerivedLeastSquares, IsWithinADigitOfLapackOnCertifiedRegressions) {
  for (const Operation operation : both_operations) {
    const char* const named = std::getenv("SHOAL_TEST_DATA");
    const auto folder = std::filesystem::path(named != nullptr ? named : "../shared/data") / "nist";
    if (!exists(folder)) GTEST_SKIP() << "there is no " << folder;
    // The correct digits in the worst coefficient of OpenBLAS's dgelsd, with no value cut off.
    const std::pair<const char*, double> lapack_digits[] = {
        {"Filip", 6.2},    {"Longley", 11.0}, {"NoInt1", 14.7},  {"NoInt2", 15.2},
        {"Norris", 12.8},  {"Pontius", 6.2},  {"Wampler1", 9.8}, {"Wampler2", 10.1},
        {"Wampler3", 9.0}, {"Wampler4", 7.7}, {"Wampler5", 5.7}};
    for (const auto& [name, digits] : lapack_digits) {
      const auto [data, certified] = read_regression(folder / (std::string(name) + ".dat"));
      Problem problem =
          lstsq_of(data.inputs[0].rows, data.inputs[0].cols, 1, Dtype::float64, operation);
      problem.rtol = 0;
      const Matrix x = run_cases(plan_for(problem, 1), {data})[0].outputs[0];
      ASSERT_GT(x.rows, 0) << name;
      for (int j = 0; j < x.rows; ++j) {
        EXPECT_LE(std::abs(x(j, 0) / certified[j] - 1.0), std::pow(10, 1 - digits)) << name;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, DerivedLeastSquares, testing::ValuesIn(routes_with_lapack()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
