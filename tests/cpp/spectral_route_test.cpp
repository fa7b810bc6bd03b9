// Accuracy and the contracts of eigh and svd, on every route. The tests named Quick* take each
// kernel through all its stages, and are short enough for a race checker.
#include <algorithm>
#include <limits>
#include <random>
#include <utility>

#include "support/checks.hpp"
#include "support/inputs.hpp"
#include "support/sanitized.hpp"
#include "support/spectral_routes.hpp"

namespace shoal::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Shape {
  int rows;
  int cols;
};

using Cases = std::vector<NamedMatrix>;
constexpr Dtype two_dtypes[] = {Dtype::float64, Dtype::complex64};

/// What eigh is given of a Hermitian matrix: NaN wherever it has no business to look.
Matrix one_triangle(const Matrix& a, bool upper) {
  return tabulate(a.rows, a.cols, [&](int i, int j) {
    if (i == j) return Number{a(i, i).real(), nan};
    return (i < j) == upper ? a(i, j) : Number{nan, nan};
  });
}

class Spectral : public RouteTest {
 protected:
  static bool is_eigh() { return GetParam().operation == Operation::eigh; }
  static bool on_real_gpu() { return GetParam().device.platform != Platform::cpu && !emulated(); }

  /// The upper triangle for eigh, full factors for svd.
  static Options other_option(bool vectors = true) {
    return {.vectors = vectors, .upper = is_eigh(), .full = !is_eigh()};
  }

  static std::vector<Options> all_options() {
    return {{}, {.vectors = false}, other_option(), other_option(false)};
  }

  /// Square, and for svd also tall and wide.
  static std::vector<Shape> shapes_of(const std::vector<int>& short_sides) {
    std::vector<Shape> shapes;
    for (const int k : short_sides) {
      shapes.push_back({k, k});
      if (!is_eigh()) shapes.insert(shapes.end(), {{k + 1 + k / 2, k}, {k, k + 2}});
    }
    return shapes;
  }

  /// Those of the problems that this route takes. The test is skipped if there are none.
  static std::vector<Problem> served(const std::vector<Shape>& shapes,
                                     std::span<const Dtype> dtypes) {
    std::vector<Problem> problems;
    for (const auto [rows, cols] : shapes) {
      for (const Dtype dtype : dtypes) {
        const Problem problem{GetParam().operation, dtype, 1, rows, cols};
        if (serves(GetParam(), problem)) problems.push_back(problem);
      }
    }
    if (problems.empty()) [] { GTEST_SKIP() << "this tier takes none of these shapes"; }();
    return problems;
  }

  /// For each dtype, the shapes of the longest short side up to `limit` that this route takes.
  static std::vector<Problem> largest_served(int limit, std::span<const Dtype> dtypes) {
    std::vector<Problem> problems;
    for (const Dtype& dtype : dtypes) {
      const auto is_served = [&](Shape shape) {
        return serves(GetParam(), {GetParam().operation, dtype, 1, shape.rows, shape.cols});
      };
      int k = limit;
      while (k > 1 && std::ranges::none_of(shapes_of({k}), is_served)) --k;
      std::ranges::copy(served(shapes_of({k}), {&dtype, 1}), std::back_inserter(problems));
    }
    return problems;
  }

  static Cases hard_cases(const Problem& problem) {
    return hard_spectral_matrices(problem.operation, static_cast<int>(problem.rows),
                                  static_cast<int>(problem.cols), problem.dtype);
  }

  static NamedMatrix random_case(const Problem& problem, unsigned seed) {
    const Matrix a = random_matrix(static_cast<int>(problem.rows), static_cast<int>(problem.cols),
                                   problem.dtype, seed);
    return {"random " + std::to_string(seed), is_eigh() ? hermitian(a) : a};
  }

  /// Every `step`th item. Routes and successive calls take turns, so that all are reached.
  template <class Item>
  std::vector<Item> every(std::size_t step, const std::vector<Item>& all) {
    step = std::min(step, all.size());
    std::vector<Item> some;
    for (std::size_t k = 0; k < all.size(); ++k) {
      if ((k + turn_) % step == 0) some.push_back(all[k]);
    }
    ++turn_;
    return some;
  }

  /// The same under the sanitizers, which are slow; all the items elsewhere.
  template <class Item>
  std::vector<Item> affordable(std::size_t step, const std::vector<Item>& all) {
    return every(sanitized ? step : 1, all);
  }

  /// The largest problems up to `limit`, in a real and a complex dtype.
  std::vector<Problem> few_problems(int limit) {
    return affordable(is_eigh() ? 1 : 2, largest_served(limit, two_dtypes));
  }

  static std::vector<Result> solve(Problem problem, const Cases& cases,
                                   const Placement& placement = {},
                                   const Route& route = GetParam()) {
    problem.batch = std::ssize(cases);
    std::vector<Matrix> inputs;
    inputs.reserve(cases.size());
    for (const auto& [name, a] : cases) {
      inputs.push_back(is_eigh() ? one_triangle(a, problem.options.upper) : a);
    }
    return run_on(plan_on(route, problem), inputs, placement);
  }

  /// Solves with each of the options, and expects the same values from all.
  static void expect_solved(Problem problem, const Cases& cases,
                            const std::vector<Options>& options, const Placement& placement = {}) {
    std::vector<Matrix> first_values;
    problem.batch = std::ssize(cases);
    for (const Options& option : options) {
      problem.options = option;
      SCOPED_TRACE(describe(problem));
      const auto results = solve(problem, cases, placement);
      for (std::size_t k = 0; k < cases.size(); ++k) {
        SCOPED_TRACE(cases[k].name);
        expect_solution(problem, cases[k].matrix, results[k]);
        const Matrix& values = results[k].outputs[!is_eigh() && option.vectors ? 1 : 0];
        if (first_values.size() == k) first_values.push_back(values);
        expect_same_values(cases[k].matrix, problem.dtype, values, first_values[k]);
      }
    }
  }

 private:
  std::size_t turn_ = std::hash<std::string>{}(GetParam().name) % 1000;
};

TEST_P(Spectral, QuicklySolvesAFewMatrices) {
  for (const Problem& problem : few_problems(emulated() ? 9 : 37)) {
    Cases cases = every(21, hard_cases(problem));
    cases.push_back(random_case(problem, 1));
    expect_solved(problem, cases, {other_option(), {.vectors = false}});
  }
}

TEST_P(Spectral, SolvesHardMatrices) {
  const auto problems = emulated() ? largest_served(7, all_dtypes)
                                   : served(shapes_of({1, 2, 3, 4, 5, 8, 13, 22}), all_dtypes);
  for (const Problem& problem : problems) {
    const Cases cases = affordable(emulated() ? problems.size() : 7, hard_cases(problem));
    expect_solved(problem, cases, {{}, {.vectors = false}});
  }
}

// A few in a hundred of these stall an iteration whose test of convergence is too strict, or spoil
// one that lets a product underflow.
TEST_P(Spectral, SolvesManyMatricesWithNearlyEqualValuesOrWildEntries) {
  if (emulated()) GTEST_SKIP() << "for routes at full speed";
  std::mt19937 generator(static_cast<unsigned>(GetParam().name.size()));
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const Problem& problem : affordable(3, served(shapes_of({2, 3, 6}), all_dtypes))) {
    Cases cases;
    const bool slow = sanitized || (on_real_gpu() && GetParam().backend == Backend::vendor);
    for (unsigned seed = 0; seed < (slow ? 20U : 400U); ++seed) {
      const Matrix g = random_case(problem, seed).matrix;
      const auto add = [&](const std::string& kind, const auto& entry) {
        const Matrix a = rounded(tabulate(g.rows, g.cols, entry), problem.dtype);
        cases.push_back({kind + " " + std::to_string(seed), is_eigh() ? hermitian(a) : a});
      };
      add("nearly the identity",
          [&](int i, int j) { return Number(i == j) + epsilon(problem.dtype) * g(i, j); });
      add("wild", [&](int i, int j) -> Number {
        if (uniform(generator) < 0) return 0;
        return g(i, j) * std::exp2(uniform(generator) * exponent_range(problem.dtype) / 2);
      });
    }
    expect_solved(problem, cases, {{}, {.vectors = false}});
  }
}

TEST_P(Spectral, SolvesLargerHardMatrices) {
  if (emulated()) GTEST_SKIP() << "for routes at full speed";
  const auto sides =
      on_real_gpu() ? std::vector{32, 35, 48, 64, 77, 128, 141} : std::vector{35, 70};
  for (const Problem& problem : affordable(7, served(shapes_of(sides), all_dtypes))) {
    const Cases cases = every(problem.rows < 64 && !sanitized ? 3 : 11, hard_cases(problem));
    expect_solved(problem, cases, {{}, {.vectors = false}});
  }
}

TEST_P(Spectral, SolvesMatricesWiderThanAWarp) {
  if (!emulated()) GTEST_SKIP() << "the larger hard matrices are";
  const int k = warp_width(GetParam()) + 3;
  constexpr Dtype dtype[] = {Dtype::float32};
  const bool is_square = is_eigh() || !serves(GetParam(), {Operation::svd, dtype[0], 1, 3, 2});
  for (const Problem& problem : served({{is_square ? k : k + 2, k}}, dtype)) {
    expect_solved(problem, {random_case(problem, 1)}, {{}, {.vectors = false}});
  }
}

TEST_P(Spectral, TakesEveryOptionInEveryLayout) {
  const std::vector<Placement> placements{{Order::rows, Order::columns, 0},
                                          {Order::columns, Order::rows, 3},
                                          {Order::backwards, Order::columns, 1}};
  constexpr Dtype dtypes[] = {Dtype::float32, Dtype::complex128};
  const auto sides = emulated() ? std::vector{1, 3} : std::vector{1, 2, 3, 10};
  for (const Problem& problem : affordable(is_eigh() ? 1 : 3, served(shapes_of(sides), dtypes))) {
    for (const Placement& placement : every(emulated() ? 3 : 1, placements)) {
      expect_solved(problem, {random_case(problem, 1), random_case(problem, 2)}, all_options(),
                    placement);
    }
  }
}

TEST_P(Spectral, KeepsAFailureToItsMatrix) {
  for (Problem problem : few_problems(4)) {
    Cases cases(5, random_case(problem, 1));
    const int last = static_cast<int>(std::min(problem.rows, problem.cols)) - 1;
    cases[0].matrix(last, last) = -infinity;
    cases[4].matrix.entries.back() = nan;
    cases[2].matrix(last, 0) = cases[2].matrix(0, last) =
        is_complex(problem.dtype) ? Number{1, nan} : Number{nan};
    for (const Options& options : {other_option(), Options{.vectors = false}}) {
      problem.options = options;
      SCOPED_TRACE(describe(problem));
      const auto results = solve(problem, cases, {.fill = 0});
      for (const int bad : {0, 2, 4}) expect_failure(problem, results[bad], info_not_finite);
      for (const int good : {1, 3}) expect_solution(problem, cases[good].matrix, results[good]);
    }
  }
}

TEST_P(Spectral, ReportsAMatrixThatDoesNotConvergeInTime) {
  const std::optional<Route> route = without_iterations(GetParam());
  if (!route) GTEST_SKIP() << "this route's cap cannot be lowered";
  for (Problem problem : few_problems(6)) {
    const NamedMatrix hard = random_case(problem, 1);
    const NamedMatrix easy{"identity",
                           tabulate(hard.matrix.rows, hard.matrix.cols, std::equal_to{})};
    for (const Options& options : {other_option(), Options{.vectors = false}}) {
      problem.options = options;
      SCOPED_TRACE(describe(problem));
      const auto results = solve(problem, {hard, easy}, {.fill = 0}, *route);
      expect_failure(problem, results[0], info_no_convergence);
      expect_solution(problem, easy.matrix, results[1]);
    }
  }
}

TEST_P(Spectral, GivesTheSameBitsAtAnyPlaceInAnyCompany) {
  if (GetParam().backend != Backend::native) GTEST_SKIP() << "promised on native routes only";
  const int lanes = GetParam().spectral_tuning.value_or(eigh_svd::Tuning{.lanes = 16}).lanes;
  const int count = on_real_gpu() ? 401 : std::max(3, 33 / lanes | 1);
  for (Problem problem : few_problems(sanitized ? 5 : 19)) {
    const Cases others = hard_cases(problem);
    Cases cases(count, others[0]);
    for (int k = 1; k < count; k += 2) cases[k] = others[(k + k / others.size()) % others.size()];
    for (const Options& options : {other_option(), Options{.vectors = false}}) {
      problem.options = options;
      const auto first = solve(problem, cases);
      const auto second = solve(problem, cases, {.fill = 0x3c});
      for (int k = 0; k < count; ++k) {
        EXPECT_TRUE(same_bits(first[k], second[k % 2 == 0 ? 0 : k]))
            << describe(problem) << ", at " << k;
      }
    }
  }
}

class LongSvd : public Spectral {};

// Several panels of the QR with a part of one left over, and several chunks of a full factor.
TEST_P(LongSvd, QuicklySolvesTallAndWideMatrices) {
  const auto shapes = emulated() ? std::vector<Shape>{{67, 10}, {2, 19}}
                                 : std::vector<Shape>{{139, 19}, {21, 70}, {150, 1}, {2, 131}};
  for (const Problem& problem : served(shapes, two_dtypes)) {
    expect_solved(problem, {random_case(problem, 1)}, {{}, other_option(), {.vectors = false}});
  }
}

// The segments' triangles are stacked and factored again, once or twice.
TEST_P(LongSvd, QuicklySolvesMatricesInSegments) {
  const auto& tuning = GetParam().spectral_tuning;
  if (!tuning || !tuning->qr_first) GTEST_SKIP() << "for the routes that begin with QR";
  const auto shapes = emulated() ? std::vector<Shape>{{43, 2}, {3, 61}}
                                 : std::vector<Shape>{{233, 2}, {9, 187}, {101, 1}};
  for (const Problem& problem : affordable(3, served(shapes, two_dtypes))) {
    Cases cases = every(emulated() ? 42 : 7, hard_cases(problem));
    cases.push_back(random_case(problem, 1));
    expect_solved(problem, cases, {{}, {.vectors = false}});

    cases.back().matrix.entries.back() = infinity;
    const auto results = solve(problem, cases, {.fill = 0});
    expect_failure(problem, results.back(), info_not_finite);
    expect_solution(problem, cases.front().matrix, results.front());
  }
}

TEST_P(LongSvd, SolvesHardMatrices) {
  if (emulated()) GTEST_SKIP() << "for routes at full speed";
  for (const Problem& problem :
       affordable(3, served({{41, 1}, {2, 45}, {67, 9}, {13, 50}}, all_dtypes))) {
    expect_solved(problem, every(on_real_gpu() ? 1 : 5, hard_cases(problem)), {other_option(), {}});
  }
  if (!on_real_gpu() && GetParam().spectral_tuning) return;
  for (const Problem& problem : {Problem{Operation::svd, Dtype::float32, 1, 12288, 1},
                                 Problem{Operation::svd, Dtype::complex128, 1, 3, 1024},
                                 Problem{Operation::svd, Dtype::float64, 1, 5003, 3},
                                 Problem{Operation::svd, Dtype::complex64, 1, 27, 700}}) {
    if (!serves(GetParam(), problem)) continue;
    expect_solved(problem, every(sanitized ? 21 : 5, hard_cases(problem)),
                  {{}, {.vectors = false}});
  }
}

class SpectralTable : public Spectral {
 protected:
  static void expect_lean(Problem problem) {
    const auto bytes_of = [](const auto& matrix) {
      return matrix.rows * matrix.cols * size_of(matrix.dtype);
    };
    for (const Options& options : {Options{}, Options{.vectors = false}, other_option()}) {
      if (options.full && std::max(problem.rows, problem.cols) > max_short_side) continue;
      problem.options = options;
      std::size_t operands = bytes_of(problem);
      for (const OperandShape& shape : output_shapes(problem)) operands += bytes_of(shape);
      const std::size_t bytes = native_workspace_per_matrix(problem);
      ASSERT_LE(bytes, bytes_of(problem) <= free_bytes ? 0 : 4 * operands) << describe(problem);
      try {
        const Plan result = plan_on(GetParam(), problem);
        ASSERT_EQ(result.workspace_bytes, problem.batch * bytes) << describe(problem);
        ASSERT_TRUE(result.capturable);
      } catch (const Error& error) {
        FAIL() << describe(problem) << ": " << error.what();
      }
    }
  }

  static constexpr std::size_t free_bytes = std::size_t{48} * 1024;
};

TEST_P(SpectralTable, NeedsNoWorkspaceUpTo48KbAndAtMostFourTimesTheOperandsAbove) {
  constexpr std::int64_t longest = std::int64_t{1} << 30;
  for (const Dtype dtype : all_dtypes) {
    for (std::int64_t k = 1; k <= max_short_side && !HasFailure(); k += k < 256 ? 1 : k) {
      expect_lean({GetParam().operation, dtype, 3, k, k});
      if (is_eigh()) continue;
      const auto last_free = static_cast<std::int64_t>(free_bytes / size_of(dtype)) / k;
      for (const std::int64_t m : {k + 1, k + k / 2, 2 * k, 5 * k, last_free / 2, last_free,
                                   last_free + 1, 4 * last_free, longest}) {
        if (m <= k) continue;
        expect_lean({Operation::svd, dtype, 3, m, k});
        expect_lean({Operation::svd, dtype, 3, k, m});
      }
    }
  }
}

// The reflectors of a constant matrix overlap, which is hard on a large block of them.
TEST_P(SpectralTable, CutsALargeMatrixIntoBlocks) {
  if (emulated() || sanitized) GTEST_SKIP() << "for routes at full speed";
  for (const Problem& problem : every(is_eigh() ? 1 : 2, served(shapes_of({301}), two_dtypes))) {
    EXPECT_TRUE(plan_on(GetParam(), problem).kernel.starts_with("blocked ")) << describe(problem);
    Cases cases{random_case(problem, 1)};
    const Matrix& a = cases[0].matrix;
    cases.push_back({"ones", tabulate(a.rows, a.cols, [](int, int) { return Number{1}; })});
    expect_solved(problem, cases, {other_option(), {.vectors = false}});
  }
}

TEST_P(SpectralTable, TakesEmptyBatchesAndMatrices) {
  const auto shapes =
      is_eigh() ? std::vector<Shape>{{0, 0}} : std::vector<Shape>{{0, 0}, {0, 3}, {70, 0}};
  for (Problem problem : served(shapes, two_dtypes)) {
    const Matrix empty(static_cast<int>(problem.rows), static_cast<int>(problem.cols));
    for (const Options& options : all_options()) {
      problem.options = options;
      SCOPED_TRACE(describe(problem));
      for (const Result& result : solve(problem, Cases(3, {"empty", empty}), {.padding = 1})) {
        EXPECT_EQ(result.info, info_ok);
        if (!options.full || !options.vectors) continue;
        EXPECT_EQ(norm(result.outputs[0] - identity(empty.rows)), 0);
        EXPECT_EQ(norm(result.outputs[2] - identity(empty.cols)), 0);
      }
      EXPECT_TRUE(solve({problem.operation, problem.dtype, 0, 3, 3, options}, {}).empty());
    }
  }
}

const testing::PrintToStringParamName by_name;
INSTANTIATE_TEST_SUITE_P(Eigh, Spectral, testing::ValuesIn(spectral_routes(Operation::eigh)),
                         by_name);
INSTANTIATE_TEST_SUITE_P(Svd, Spectral, testing::ValuesIn(spectral_routes(Operation::svd)),
                         by_name);
INSTANTIATE_TEST_SUITE_P(Svd, LongSvd, testing::ValuesIn(spectral_routes(Operation::svd)), by_name);
INSTANTIATE_TEST_SUITE_P(Eigh, SpectralTable, testing::ValuesIn(table_routes(Operation::eigh)),
                         by_name);
INSTANTIATE_TEST_SUITE_P(Svd, SpectralTable, testing::ValuesIn(table_routes(Operation::svd)),
                         by_name);

}  // namespace
}  // namespace shoal::test
