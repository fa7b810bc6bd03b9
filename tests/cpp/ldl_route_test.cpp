// ldl_factor and ldl_solve in every tier.
#include <atomic>
#include <climits>

#include "derived.hpp"
#include "linalg/direct/plan.hpp"
#include "linalg/ldl/lapack_route.hpp"
#include "linalg/ldl/plan.hpp"

namespace shoal::test {
namespace {

using Inputs = std::vector<Matrix>;

Problem factor_of(int n, Dtype dtype, bool hermitian) {
  return {Operation::ldl_factor, dtype, 1, n, n, {.hermitian = hermitian}};
}

Problem solve_of(Problem problem, int sides) {
  problem.operation = Operation::ldl_solve;
  problem.right_hand_sides = sides;
  return problem;
}

Number mirrored(Number x, bool hermitian) { return hermitian ? std::conj(x) : x; }

/// The matrix that a lower triangle stands for.
Matrix whole(const Matrix& a, bool hermitian) {
  return tabulate(a.rows, a.cols, [&](int i, int j) {
    if (i == j && hermitian) return Number{a(i, i).real()};
    return i >= j ? a(i, j) : mirrored(a(j, i), hermitian);
  });
}

/// With NaN wherever nothing may be read.
Matrix lower_only(const Matrix& a, bool hermitian) {
  if (hermitian) return only_triangle(a, false);
  return tabulate(a.rows, a.cols, [&](int i, int j) { return i >= j ? a(i, j) : unread; });
}

int pivot(const Result& factors, int k) {
  return static_cast<int>(factors.outputs[1](k, 0).real());
}

/// Undoes the steps from the last to the first. D is scaled by 2^exponent.
Matrix product_of(const Result& factors, bool hermitian, int exponent) {
  const Matrix& ld = factors.outputs[0];
  const int n = ld.rows;
  Matrix a(n, n);
  for (int last = n - 1; last >= 0;) {
    const int k = pivot(factors, last) < 0 ? last - 1 : last;
    const int size = last - k + 1;
    const Matrix d = whole(
        scaled(tabulate(size, size, [&](int i, int j) { return ld(k + i, k + j); }), exponent),
        hermitian);
    const Matrix l = tabulate(n, size, [&](int i, int j) {
      return i > last ? ld(i, k + j) : Number{i == k + j ? 1.0 : 0.0};
    });
    const Matrix term = l * d * (hermitian ? adjoint(l) : transposed(l));
    const int row = std::abs(pivot(factors, k)) - 1;
    const auto swapped = [&](int i) { return i == row ? last : i + (i == last ? row - last : 0); };
    a = tabulate(n, n, [&](int i, int j) {
      return a(swapped(i), swapped(j)) + term(swapped(i), swapped(j));
    });
    last = k - 1;
  }
  return a;
}

std::vector<NamedMatrix> hard(const Problem& problem) {
  const auto n = static_cast<int>(problem.rows);
  const int range = exponent_range(problem.dtype);
  const Matrix random = random_matrix(n, problem.dtype, n);
  const auto masked = [&](const auto& weight) {
    return tabulate(n, n, [&](int i, int j) { return random(i, j) * double(weight(i, j)); });
  };
  std::vector<NamedMatrix> all{
      {"random", random},
      {"hollow", masked([](int i, int j) { return i != j; })},
      {"saddle point", masked([&](int, int j) { return 3 * j < 2 * n; })},
      {"antidiagonal", masked([&](int i, int j) { return i + j == n - 1; })},
      {"sparse", masked([](int i, int j) { return (i * 7 + j * 3) % 5 == 0; })},
      {"graded", masked([&](int i, int j) { return std::exp2(20.0 * (i + j) / n); })},
      {"ones", tabulate(n, n, [](int, int) { return 1.0; })},
      {"zero", Matrix(n, n)},
      {"huge", scaled(random, range - 10)},
      {"tiny", scaled(random, -range)},
      {"subnormal", scaled(random, -range - 8)}};
  for (auto& [name, a] : all) a = rounded(whole(a, problem.options.hermitian), problem.dtype);
  return all;
}

class Ldl : public Derived {
 protected:
  using Planner = std::function<Plan(const Problem&)>;

  static bool by_lapack() { return GetParam().backend == Backend::vendor; }

  static Plan from_table(const Problem& problem) { return plan_for(problem, problem.batch); }

  static Planner forced(const direct::Tuning& tuning) {
    return [=](const Problem& problem) {
      const Plan chosen = ldl::plan_native(problem, GetParam().device, tuning);
      const bool needs_tiles =
          problem.operation == Operation::ldl_solve && tuning.storage == Storage::entries;
      EXPECT_EQ(chosen.kernel,
                direct::describe_tier(tuning.lanes, needs_tiles ? Storage::tiles : tuning.storage,
                                      GetParam().device.platform));
      return chosen;
    };
  }

  static std::vector<Result> run(Problem problem, const std::vector<Case>& cases,
                                 const Planner& planner = from_table) {
    problem.batch = static_cast<std::int64_t>(cases.size());
    return run_cases(planner(problem), cases);
  }

  /// Factors the matrices and solves with them, and checks both residuals.
  static void check(Problem problem, const std::vector<NamedMatrix>& all, int sides,
                    const Planner& planner = from_table, bool twice = false) {
    SCOPED_TRACE(describe(problem));
    problem.batch = static_cast<std::int64_t>(all.size());
    const bool hermitian = problem.options.hermitian;
    std::vector<Case> cases;
    std::vector<Case> systems;
    cases.reserve(all.size());
    for (const auto& [name, a] : all) cases.push_back({name, {lower_only(a, hermitian)}});
    const auto factors = run(problem, cases, planner);
    for (std::size_t k = 0; k < all.size(); ++k) {
      const Matrix b = random_matrix(all[k].matrix.rows, sides, problem.dtype, 3);
      systems.push_back({all[k].name,
                         {lower_only(factors[k].outputs[0], hermitian), factors[k].outputs[1],
                          rounded(scaled(b, peak_exponent(all[k].matrix)), problem.dtype)}});
    }
    const auto solutions = run(solve_of(problem, sides), systems, planner);
    for (std::size_t k = 0; k < all.size(); ++k) {
      SCOPED_TRACE(all[k].name);
      const Gauge gauge(all[k].matrix, problem.dtype);
      expect_zero_below(transposed(factors[k].outputs[0]), 0);
      gauge.expect_small(
          gauge.a() - product_of(factors[k], hermitian, -peak_exponent(all[k].matrix)), "L D L");
      EXPECT_EQ(solutions[k].info, factors[k].info);
      const Matrix& x = solutions[k].outputs[0];
      if (factors[k].info != info_ok) {
        EXPECT_EQ(factors[k].outputs[0](factors[k].info - 1, factors[k].info - 1), 0.0);
        EXPECT_FALSE(std::isfinite(norm(x)));
        continue;
      }
      const Matrix residual = gauge.a() * x - gauge.to_scale(systems[k].inputs[2]);
      gauge.expect_small(scaled(residual, -peak_exponent(x) - 2), "A x - b");
    }
    if (!twice) return;
    expect_repeatable(planner(problem), cases);
    expect_repeatable(planner(solve_of(problem, sides)), systems);
  }
};

TEST_P(Ldl, FactorsAndSolvesHardMatrices) {
  int turn = 0;
  for (const Dtype dtype : dtypes()) {
    for (const int n : {1, 2, 3, 5, 8, 16, 31, 50}) {
      if (slow() && n > 16) continue;
      const Problem problem = factor_of(n, dtype, ++turn % 2 == 0);
      check(problem, hard(problem), 1 + turn % 3);
    }
    ++turn;
  }
}

TEST_P(Ldl, FactorsLargeMatrices) {
  if (slow()) GTEST_SKIP() << "the quick test runs these kernels on small matrices";
  for (const Problem& problem :
       {factor_of(128, Dtype::float32, false), factor_of(270, Dtype::complex128, true)}) {
    check(problem, {hard(problem)[0], hard(problem)[2]}, 40);
  }
}

TEST_P(Ldl, FactorsWithEachInstructionSet) {
  if (!by_lapack() || !on_cpu()) GTEST_SKIP() << "the kernel belongs to the LAPACK route";
  for (const Route& route : simd_routes()) {
    SCOPED_TRACE(route.name);
    const Planner planner = [&](const Problem& problem) {
      if (problem.operation == Operation::ldl_solve) return from_table(problem);
      return ldl::plan_simd_factor(problem, route.instruction_set.value_or(simd::InstructionSet{}));
    };
    for (const Dtype dtype : all_dtypes) {
      for (const int n : {1, 2, 3, 8, 17, 37}) {
        for (const bool hermitian : {false, true}) {
          const Problem problem = factor_of(n, dtype, hermitian);
          check(problem, hard(problem), 1, planner, n == 17);
          if (n < 37) continue;
          // LAPACK's pivots, and not the bits of the kernel that takes a declined matrix.
          const std::vector<Case> one{{"", {hard(problem)[1].matrix}}};
          const Result own = run(problem, one, planner)[0];
          EXPECT_TRUE(same_bits(own.outputs[1], run(problem, one)[0].outputs[1]));
          EXPECT_FALSE(same_bits(own, run_cases(ldl::plan(problem, {}), one)[0]));
        }
      }
    }
  }
}

TEST_P(Ldl, PutsAMatrixInEachLaneOfEachInstructionSet) {
  if (by_lapack() || !on_cpu()) GTEST_SKIP() << "the kernels belong to a CPU's native route";
  for (const Route& route : simd_routes()) {
    SCOPED_TRACE(route.name);
    std::atomic<int> declined = 0;
    const Planner planner = [&](const Problem& problem) {
      return counting_simd_plan(route, problem, declined);
    };
    for (const Dtype dtype : all_dtypes) {
      for (const int n : {2, 3, 8, 13}) {
        for (const bool hermitian : {false, true}) {
          const Problem problem = factor_of(n, dtype, hermitian);
          check(problem, hard(problem), 5, planner, n == 8);

          std::vector<NamedMatrix> ordinary;
          std::vector<Case> cases;
          for (unsigned seed = 0; seed < 19; ++seed) {
            ordinary.push_back({"random", whole(random_matrix(n, dtype, seed), hermitian)});
            cases.push_back({"", {ordinary.back().matrix}});
          }
          declined = 0;
          check(problem, ordinary, 1, planner);
          EXPECT_EQ(declined, 0);
          const std::vector<Result> together = run(problem, cases, planner);
          for (std::size_t k = 0; k < cases.size(); ++k) {
            EXPECT_TRUE(same_bits(together[k], run(problem, {cases[k]}, planner)[0]));
            const Result scalar = run_cases(ldl::plan(problem, {}), {cases[k]})[0];
            EXPECT_TRUE(same_bits(together[k].outputs[1], scalar.outputs[1]));
          }
        }
      }
    }
  }
}

TEST_P(Ldl, TheSimdKernelsDeclineWhatIsNotFinite) {
  if (!by_lapack() || !on_cpu()) GTEST_SKIP() << "the kernel belongs to the LAPACK route";
  for (const Dtype dtype : all_dtypes) {
    Problem problem = factor_of(9, dtype, true);
    problem.backend = Backend::automatic;
    std::vector<Case> cases;
    for (const NamedMatrix& base : hard(problem)) {
      for (int k = 0; k < 9 * 9; ++k) {
        if (k % 9 > k / 9) continue;
        cases.push_back({base.name, {base.matrix}});
        cases.back().inputs[0](k / 9, k % 9) = k % 2 == 0 ? NAN : INFINITY;
      }
    }
    problem.batch = std::ssize(cases);
    Problem one = problem;
    one.batch = 1;
    const Plan alone = plan(one, {});
    const Plan in_lanes = plan(problem, {});
    EXPECT_TRUE(alone.kernel.ends_with("tf2, in SIMD")) << alone.kernel;
    EXPECT_TRUE(in_lanes.kernel.starts_with("SIMD")) << in_lanes.kernel;
    for (const Case& each : cases) EXPECT_EQ(run_cases(alone, {each})[0].info, info_not_finite);
    for (const Result& result : run_cases(in_lanes, cases)) EXPECT_EQ(result.info, info_not_finite);
  }
}

TEST_P(Ldl, QuickRepeatsItsBitsInEveryTier) {
  if (by_lapack()) GTEST_SKIP() << "LAPACK has no tiers";
  const int warp = warp_width(GetParam());
  const auto lanes = [&](int count) { return on_cpu() ? 1 : count; };
  const std::size_t all = SIZE_MAX;
  const direct::Tuning tiers[] = {{.storage = Storage::entries, .lanes = lanes(2)},
                                  {.lanes = lanes(4), .chunk_limit = 2},
                                  {.lanes = warp, .parts = 2},
                                  {.lanes = lanes(2 * warp)},
                                  {.lanes = lanes(2 * warp), .warp_panel = false},
                                  {Storage::spilled, lanes(2 * warp), true, 2, 1, 400, 600},
                                  {Storage::spilled, warp, false, INT_MAX, 1, all, 0}};
  int turn = 0;
  for (const direct::Tuning& tuning : tiers) {
    const Problem problem = factor_of(11, some_dtypes[turn % 2], turn % 4 == 1);
    auto matrices = hard(problem);
    if (slow()) matrices = {matrices[0], matrices[1], matrices[4 + turn]};
    check(problem, matrices, 3, forced(tuning), true);
    ++turn;
  }
}

TEST_P(Ldl, QuickFactorsAPackedTriangle) {
  if (on_cpu()) GTEST_SKIP() << "only a GPU packs it";
  int turn = 0;
  for (const Dtype dtype : all_dtypes) {
    for (const int n : {8, 19, 41, 107}) {
      ++turn;
      if (slow() && n != (turn > 8 ? 19 : 41)) continue;
      const Problem problem = factor_of(n, dtype, turn % 3 == 0);
      const Planner packed = [lanes =
                                  warp_width(GetParam()) * (1 + turn % 3)](const Problem& each) {
        if (each.operation == Operation::ldl_solve) return from_table(each);
        return forced({.storage = Storage::packed, .lanes = lanes})(each);
      };
      auto matrices = hard(problem);
      if (slow()) matrices = {matrices[0], matrices[1 + turn % 10]};
      check(problem, matrices, 1, packed, !slow());
    }
  }
}

TEST_P(Ldl, ChoosesThePivotsOfBunchAndKaufman) {
  const std::vector<Case> cases{
      {"a large diagonal entry", {{{2, 0, 0}, {3, 1, 0}, {1, 1, 9}}}},
      {"a small one beside a larger row", {{{1, 0, 0}, {2, 0, 0}, {0, 8, 1}}}},
      {"a swap", {{{1, 0, 0}, {1, 5, 0}, {4, 0, 8}}}},
      {"a pair, with the first of two equal entries", {{{0, 0, 0}, {2, 1, 0}, {2, 0, 1}}}},
      {"a pair after a swap", {{{0, 0, 0}, {1, 1, 0}, {2, 0, 0}}}},
      {"a bound that underflows", {{{0, 0, 0}, {0x1p-90, 0, 0}, {0, 1, 1}}}}};
  const int expected[][3] = {{1, 2, 3},   {1, -3, -3}, {3, 2, 3},
                             {-2, -2, 3}, {-3, -3, 3}, {-2, -2, 3}};
  const auto results = run(factor_of(3, Dtype::float32, false), cases);
  for (std::size_t c = 0; c < cases.size(); ++c) {
    EXPECT_EQ(results[c].info, info_ok) << cases[c].name;
    for (int k = 0; k < 3; ++k) EXPECT_EQ(pivot(results[c], k), expected[c][k]) << cases[c].name;
  }
}

TEST_P(Ldl, FactorsEntriesWhoseMagnitudesOverflow) {
  const Number huge{3e38, 3e38};
  const Matrix a = rounded({{huge, huge}, {huge, huge / 2.0}}, Dtype::complex64);
  const Result result = run(factor_of(2, Dtype::complex64, false), {{"", {a}}})[0];
  EXPECT_LE(norm(scaled(a, -128) - product_of(result, false, -128)), 1e-6);
}

TEST_P(Ldl, KeepsAFailureToItsMatrix) {
  const Problem problem = factor_of(6, Dtype::float64, false);
  std::vector<Case> cases(4, {"", {hard(problem)[0].matrix}});
  cases[1].inputs[0](4, 1) = quiet_nan;
  cases[2].inputs[0](5, 5) = INFINITY;
  cases[3].inputs[0] = tabulate(6, 6, [](int, int) { return 3.0; });
  const auto results = run(problem, cases);
  EXPECT_TRUE(same_bits(results[0], run(problem, std::vector(4, cases[0]))[0]));
  for (const int k : {1, 2}) {
    EXPECT_EQ(results[k].info, info_not_finite);
    for (int i = 0; i < 6; ++i) {
      EXPECT_TRUE(std::isnan(results[k].outputs[0](i, i).real()));
      EXPECT_EQ(pivot(results[k], i), i + 1);
    }
  }
  EXPECT_EQ(results[3].info, 2);
}

TEST_P(Ldl, QuickRefusesPivotsThatNoFactorizationGives) {
  const Matrix ld{{2, 0, 0}, {1, 2, 0}, {1, 1, 2}};
  const double pivots[][3] = {
      {-2, -2, 3}, {0, 2, 3},   {4, 2, 3},   {1, 1, 3},   {INT_MAX, 2, 3},      {1, 2, -3},
      {-2, -3, 3}, {-4, -4, 3}, {-1, -1, 3}, {-3, 2, -3}, {1, INT_MIN, INT_MIN}};
  std::vector<Case> cases;
  for (const auto& p : pivots)
    cases.push_back({"", {ld, {{p[0]}, {p[1]}, {p[2]}}, {{3}, {3}, {8}}}});
  const auto results = run(solve_of(factor_of(3, Dtype::float32, false), 1), cases);
  EXPECT_TRUE(same_bits(results[0].outputs[0], Matrix{{0}, {0}, {1}}));
  for (std::size_t k = 1; k < cases.size(); ++k) {
    EXPECT_EQ(results[k].info, info_outside_domain) << k;
    EXPECT_TRUE(is_all_nan(results[k].outputs[0])) << k;
  }
}

INSTANTIATE_TEST_SUITE_P(, Ldl, testing::ValuesIn(routes_with_lapack()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
