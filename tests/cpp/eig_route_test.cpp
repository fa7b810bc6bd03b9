// Accuracy and the contracts of eig, Schur and Hessenberg, on every route.
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "linalg/eig/blocked/plan.hpp"
#include "support/checks.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"
#include "support/vendor_routes.hpp"

namespace shoal::test {
namespace {

struct Variant {
  const char* name;
  Operation operation;
  Options options;
};

constexpr Variant both_sides{"eig, both sides", Operation::eig, {.left = true}};
constexpr Variant right_side{"eig", Operation::eig, {}};
constexpr Variant values_only{"eigvals", Operation::eig, {.vectors = false}};
constexpr Variant schur{"schur", Operation::schur, {}};
constexpr Variant hessenberg{"hessenberg", Operation::hessenberg, {}};
constexpr Variant all_variants[] = {
    both_sides,
    right_side,
    values_only,
    schur,
    hessenberg,
    {"eig, left side", Operation::eig, {.vectors = false, .left = true}},
    {"schur, no z", Operation::schur, {.vectors = false}},
    {"hessenberg, no q", Operation::hessenberg, {.vectors = false}},
    {"hessenberg, packed", Operation::hessenberg, {.packed = true}},
};

Problem problem_for(const Variant& variant, Dtype dtype, const std::vector<Matrix>& inputs) {
  const int n = inputs.front().rows;
  return {variant.operation, dtype, std::ssize(inputs), n, n, variant.options};
}

/// With two or three entries in a row, whose sizes are spread over twelve decades.
Matrix wildly_scaled(int n, Dtype dtype, unsigned seed) {
  std::mt19937 generator(seed);
  Matrix a = random_matrix(n, dtype, seed);
  for (Number& entry : a.entries) {
    const bool kept = static_cast<int>(generator() % (2UL * n)) < 5;
    entry *= kept ? std::ldexp(1.0, static_cast<int>(generator() % 41) - 20) : 0;
  }
  return a;
}

class Eig : public RouteTest {
 protected:
  static bool takes(const Variant& variant) {
    return !vendor_lacks(GetParam(), {.operation = variant.operation, .options = variant.options});
  }

  static std::vector<Result> solve(const Variant& variant, Dtype dtype,
                                   const std::vector<Matrix>& inputs,
                                   const Placement& placement = {}) {
    return run_on(plan_on(GetParam(), problem_for(variant, dtype, inputs)), inputs, placement);
  }

  static void expect_solved(const Variant& variant, Dtype dtype,
                            const std::vector<NamedMatrix>& cases,
                            const Placement& placement = {}) {
    if (!takes(variant)) return;
    std::vector<Matrix> inputs;
    inputs.reserve(cases.size());
    for (const NamedMatrix& named : cases) inputs.push_back(named.matrix);
    const auto results = solve(variant, dtype, inputs, placement);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      SCOPED_TRACE(testing::Message() << variant.name << ", " << name(dtype) << ", "
                                      << cases[k].name << ", n = " << inputs[k].rows);
      expect_solution(problem_for(variant, dtype, inputs), inputs[k], results[k]);
    }
  }

  /// Forced tiers take only the matrices that fit them.
  static int largest_order() {
    const auto& tuning = GetParam().tuning;
    if (!tuning || GetParam().device.platform == Platform::cpu) return 140;
    if (tuning->residence == eig::Residence::registers) return eig::max_register_order;
    if (tuning->lanes < 16) return tuning->lanes == 1 ? 4 : 8;
    return tuning->lanes > 32 || !emulated() ? 35 : 20;
  }
};

TEST_P(Eig, SolvesHardMatrices) {
  const auto orders = emulated() ? std::vector{std::min(7, largest_order())}
                                 : std::vector{1, 2, 3, 4, 5, 8, 13, 20, 35};
  for (const int n : orders) {
    if (n > largest_order()) break;
    for (const Dtype dtype : all_dtypes) {
      for (const Variant& variant : {right_side, both_sides, schur, hessenberg}) {
        // The variants share their stages, so the slow lanes go through all for one dtype only.
        const bool slow = emulated() && n > 4;
        if (slow && !variant.options.left && dtype != Dtype::float32) continue;
        expect_solved(variant, dtype, hard_matrices(n, dtype));
      }
    }
  }
}

TEST_P(Eig, SolvesLargerHardMatrices) {
  if (GetParam().tuning || emulated()) GTEST_SKIP() << "for the table's tiers, at full speed";
  for (const Dtype dtype : all_dtypes) {
    for (const int n : GetParam().blocked ? std::vector{50} : std::vector{60, 101}) {
      expect_solved(right_side, dtype, hard_matrices(n, dtype));
    }
  }
}

// The shifts of a chain are approximate, and so are those of a window that stops early.
TEST_P(Eig, ConvergesOnHardMatricesWithManyBulges) {
  if (!GetParam().name.ends_with("_table") || GetParam().device.platform == Platform::cpu ||
      emulated())
    GTEST_SKIP() << "for a GPU's tables, at full speed";
  for (const Dtype dtype : {Dtype::float32, Dtype::complex128}) {
    for (const auto& [n, kernel] : {std::pair{120, "8 bulges"}, {190, "blocked multishift"}}) {
      const std::vector<NamedMatrix> cases = hard_matrices(n, dtype);
      const Plan plan = plan_on(GetParam(), {Operation::schur, dtype, std::ssize(cases), n, n});
      EXPECT_NE(plan.kernel.find(kernel), std::string::npos) << plan.kernel;
      expect_solved(schur, dtype, cases);
    }
  }
}

TEST_P(Eig, SolvesMatricesWiderThanAWarp) {
  auto orders =
      emulated() ? std::vector{12, 20, 67} : std::vector{16, 27, 32, 50, 64, 77, 128, 140};
  if (GetParam().tuning) orders = {std::min(largest_order(), 40)};
  if (GetParam().blocked) orders = {emulated() ? 12 : 77};
  for (const int n : orders) {
    for (const Dtype dtype : all_dtypes) {
      if (emulated() && dtype != Dtype::float64 && dtype != Dtype::complex64) continue;
      const std::vector<NamedMatrix> cases{{"random", random_matrix(n, dtype, 1)}};
      expect_solved(right_side, dtype, cases);
      if (emulated()) continue;
      for (const Variant& variant : {both_sides, values_only, schur}) {
        expect_solved(variant, dtype, cases);
      }
    }
  }
}

TEST_P(Eig, TakesEveryOptionInEveryLayout) {
  const Placement placements[] = {{Order::rows, Order::columns, 0},
                                  {Order::columns, Order::rows, 3}};
  for (const int n : {1, 2, std::min(5, largest_order())}) {
    for (const Dtype dtype : {Dtype::float32, Dtype::complex128}) {
      const std::vector<NamedMatrix> cases{{"first", random_matrix(n, dtype, 1)},
                                           {"second", random_matrix(n, dtype, 2)}};
      for (const Variant& variant : all_variants) {
        for (const Placement& placement : placements)
          expect_solved(variant, dtype, cases, placement);
      }
    }
  }
}

TEST_P(Eig, FindsTheRootsOfUnity) {
  const int n = std::min(largest_order(), 9);
  Matrix cycle(n, n);
  Matrix roots(n, 1);
  for (int k = 0; k < n; ++k) {
    cycle((k + 1) % n, k) = 1;
    roots(k, 0) = std::polar(1.0, 2 * std::numbers::pi * k / n);
  }
  for (const Dtype dtype : all_dtypes) {
    const Matrix w = solve(values_only, dtype, {cycle})[0].outputs[0];
    EXPECT_LE(spectrum_distance(w, roots), accuracy_bound * epsilon(dtype)) << name(dtype);
  }
}

TEST_P(Eig, BalancingRecoversTheValuesOfABadlyScaledMatrix) {
  const int n = std::min(largest_order(), 6);
  for (const Dtype dtype : all_dtypes) {
    const Matrix g = random_matrix(n, dtype, 3);
    const Matrix gram = g * adjoint(g);
    Matrix skewed = rounded(gram, dtype);
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) skewed(i, j) *= std::ldexp(1.0, 12 * (i - j));
    }
    const auto results = solve(values_only, dtype, {gram, skewed});
    EXPECT_LE(spectrum_distance(results[1].outputs[0], results[0].outputs[0]),
              accuracy_bound * epsilon(dtype) * norm(gram));
  }
}

TEST_P(Eig, BalancingDoesNotSpoilTheVectors) {
  const Matrix nearly_reducible{{0, 1, 0, -1}, {-0x1p-126, 0, 0, 0}, {0, 0, 0, 0}, {0, 1, 1, 0}};
  const Matrix wide{{59.934391, 0, 1e6, 0}, {0.1, 1e7, 0, 0}, {0, 0, 0, 1e5}, {1e-5, 1, 0, 1e3}};
  for (const Dtype dtype : all_dtypes) {
    for (const Variant& variant : {right_side, both_sides}) {
      expect_solved(variant, dtype,
                    {{"nearly reducible", nearly_reducible}, {"wide", rounded(wide, dtype)}});
      expect_solved(variant, dtype, {{"extreme", Matrix{{0, 0x1p-100}, {0x1p96, 0x1p60}}}});
    }
  }
}

TEST_P(Eig, QuicklyMendsTheVectorsAndKeepsTheBalancedValues) {
  const Matrix a{{0, 0, 0, -3e-6}, {1e7, 0, 3e-9, 1e10}, {0, 2e-5, 0, 0}, {-1e6, 0, 0, -1e3}};
  const double root = std::sqrt(250'003.0);
  const Matrix values{{-500 - root}, {root - 500}, {std::sqrt(6e-14)}, {-std::sqrt(6e-14)}};
  const int n = std::min(largest_order(), 6);
  for (const Dtype dtype : all_dtypes) {
    const Variant& sides = is_gpu_vendor(GetParam()) ? right_side : both_sides;
    const Matrix w = solve(sides, dtype, {rounded(a, dtype)})[0].outputs[0];
    EXPECT_LE(spectrum_distance(w, values), accuracy_bound * epsilon(dtype) * 1e3) << name(dtype);
    std::vector<NamedMatrix> cases{{"four by four", rounded(a, dtype)}};
    expect_solved(sides, dtype, cases);
    cases.clear();
    for (unsigned seed = 0; seed < (emulated() ? 4U : 100U); ++seed) {
      cases.push_back({"seed " + std::to_string(seed), wildly_scaled(n, dtype, seed)});
    }
    for (const Variant& variant : {right_side, both_sides}) expect_solved(variant, dtype, cases);
  }
}

TEST_P(Eig, ConvergesWhereTheShiftsLieMidwayBetweenEigenvalues) {
  if (is_gpu_vendor(GetParam())) GTEST_SKIP() << "the vendor has no Schur form";
  for (const Dtype dtype : all_dtypes) {
    const int count = emulated() ? 6 : 2000;
    std::vector<NamedMatrix> cases;
    for (int k = 1; k <= count; ++k) {
      const double e = std::pow(epsilon(dtype), static_cast<double>(k) / count);
      const Matrix day{{0, 1, 0, e}, {-1, 0, -e, 0}, {0, e, 0, 1}, {-e, 0, -1, 0}};
      cases.push_back({"coupling " + std::to_string(k), rounded(day, dtype)});
    }
    expect_solved(schur, dtype, cases);
  }
}

TEST_P(Eig, GivesATriangularMatrixItsDiagonalExactly) {
  const Matrix lower{{3, 0, 0}, {7, 0x1p-60, 0}, {1, 5, -0x1p30}};
  for (const Dtype dtype : all_dtypes) {
    const Matrix w = solve(values_only, dtype, {lower})[0].outputs[0];
    EXPECT_EQ(spectrum_distance(w, Matrix{{3}, {0x1p-60}, {-0x1p30}}), 0);
  }
}

TEST_P(Eig, KeepsAFailureToItsMatrix) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  for (const Dtype dtype : {Dtype::float64, Dtype::complex64}) {
    const Matrix good = random_matrix(4, dtype, 1);
    std::vector<Matrix> inputs(4, good);
    inputs[0](3, 0) = -infinity;
    inputs[2](1, 2) = is_complex(dtype) ? Number{1, nan} : Number{nan};
    for (const Variant& variant : all_variants) {
      if (!takes(variant)) continue;
      SCOPED_TRACE(variant.name);
      const auto results = solve(variant, dtype, inputs, {.fill = 0});
      for (const int bad : {0, 2}) {
        expect_failure(problem_for(variant, dtype, inputs), results[bad], info_not_finite);
        expect_solution(problem_for(variant, dtype, inputs), good, results[bad + 1]);
      }
    }
  }
}

TEST_P(Eig, ReportsAMatrixThatDoesNotConvergeInTime) {
  Route route = GetParam();
  if (route.tuning) {
    route.tuning->sweeps_per_eigenvalue = 0;
  } else if (route.blocked) {
    route.blocked = [tuning = fine_windows(route)](const Problem& problem, Device device) mutable {
      tuning.sweeps_per_eigenvalue = 0;
      return eig::plan_blocked(problem, device, tuning);
    };
  } else {
    GTEST_SKIP() << "this route's cap cannot be lowered";
  }
  for (const Dtype dtype : all_dtypes) {
    const std::vector inputs{random_matrix(4, dtype, 1), identity(4)};
    for (const Variant& variant : {right_side, both_sides, schur}) {
      const Problem problem = problem_for(variant, dtype, inputs);
      const auto results = run_on(plan_on(route, problem), inputs, {.fill = 0});
      expect_failure(problem, results[0], info_no_convergence);
      expect_solution(problem, inputs[1], results[1]);
    }
  }
}

TEST_P(Eig, GivesTheSameBitsAtAnyPlaceInAnyCompany) {
  if (GetParam().backend != Backend::native) GTEST_SKIP() << "promised on native routes only";
  const int n = std::min(largest_order(), 6);
  const int count = emulated() ? 5 : 301;
  for (const Dtype dtype : all_dtypes) {
    const Matrix subject = random_matrix(n, dtype, 0);
    const auto others = hard_matrices(n, dtype);
    std::vector<Matrix> inputs;
    inputs.reserve(count);
    for (int k = 0; k < count; ++k) {
      inputs.push_back(k % 2 == 0 ? subject : others[3L * k % std::ssize(others)].matrix);
    }
    const auto first = solve(right_side, dtype, inputs);
    const auto second = solve(right_side, dtype, inputs, {.fill = 0x3c});
    for (int k = 0; k < count; ++k) {
      EXPECT_TRUE(same_bits(first[k], second[k % 2 == 0 ? 0 : k])) << name(dtype) << ", at " << k;
    }
  }
}

TEST_P(Eig, TakesEmptyBatchesAndMatrices) {
  for (const Variant& variant : all_variants) {
    if (!takes(variant)) continue;
    const auto results = solve(variant, Dtype::float32, std::vector<Matrix>(3));
    ASSERT_EQ(results.size(), 3);
    for (const Result& result : results) EXPECT_EQ(result.info, info_ok);
    const Problem none{variant.operation, Dtype::float32, 0, 3, 3, variant.options};
    EXPECT_TRUE(run_on(plan(none, GetParam().device), {}).empty());
  }
}

INSTANTIATE_TEST_SUITE_P(, Eig, testing::ValuesIn(routes()), testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
