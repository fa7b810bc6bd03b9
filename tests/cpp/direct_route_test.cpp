// Accuracy and the contracts of Cholesky, LU, QR and their solves, on every route. The tests named
// Quick* take each kernel through all its stages, and are short enough for a race checker.
#include <algorithm>
#include <cmath>
#include <functional>

#include "api/tuned_plans.hpp"
#include "linalg/direct/plan.hpp"
#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/direct_fixture.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

using enum Operation;

TEST_P(Direct, QuicklyDoesCholeskyAndTriangles) {
  expect_forms_solved({{cholesky, {}},
                       {cholesky, {.upper = true}},
                       {cho_solve, {}},
                       {solve_triangular, {.upper = true}},
                       {solve_triangular, {.right = true, .transpose = true}}});
}

TEST_P(Direct, QuicklyDoesLu) {
  expect_forms_solved({{lu_factor, {}},
                       {lu_factor, {.permutation = true}},
                       {lu_solve, {}},
                       {lu_solve, {.transpose = true, .conjugate = true}},
                       {solve, {.factors = true}},
                       {inv, {}},
                       {det, {}},
                       {slogdet, {.factors = true}}});
}

TEST_P(Direct, QuicklyDoesQr) {
  expect_forms_solved({{qr, {}},
                       {qr, {.full = true, .pivoting = true, .pinned = true}},
                       {qr, {.packed = true, .pivoting = true}},
                       {householder_product, {}},
                       {apply_q, {}},
                       {apply_q, {.right = true}}});
}

TEST_P(Direct, TakesEveryOptionInEveryLayout) {
  for (const Operation operation : operations()) {
    const auto all = every_option(operation);
    for (const Options& options :
         some_of(takes_samples() ? 1 + all.size() / 12 : all.size(), all)) {
      for (const Dtype dtype : dtypes()) {
        const Problem problem =
            any_problem(operation, 1 + below(emulated() ? 6 : 18), dtype, options);
        Cases cases = random_cases(problem, emulated() ? 2 : one_of<int>({1, 2, 5}));
        const unsigned last = 1U << (cases[0].inputs.size() - 1);
        Placement placement = any_placement();
        placement.broadcast = one_of<unsigned>({0, 0, last - 1, last});
        placement.in_place = takes_right_hand_sides(operation) && placement.broadcast != last &&
                             GetParam().backend == Backend::native && below(3) == 0;
        for (Case& one : cases) {
          for (std::size_t k = 0; k < one.inputs.size(); ++k) {
            if ((placement.broadcast >> k & 1U) != 0) one.inputs[k] = cases[0].inputs[k];
          }
        }
        expect_solved(problem, cases, placement);
      }
    }
  }
}

TEST_P(Direct, SolvesHardMatrices) {
  for (const Operation operation : operations()) {
    if (sanitized || takes_samples()) {
      expect_hard_cases_solved(any_problem(operation, 2 + below(emulated() ? 10 : 16)),
                               emulated() ? std::max(128 / tuning().lanes, 3) : 99);
      continue;
    }
    for (const Dtype dtype : all_dtypes) {
      for (const int k : {1 + below(4), 5 + below(4), 9 + below(14)}) {
        const Options options = one_of(every_option(operation));
        expect_hard_cases_solved(any_problem(operation, k, dtype, options), 99);
      }
    }
  }
}

// More rows than a warp has lanes, and on a GPU more than fit on chip.
TEST_P(Direct, SolvesLargerMatrices) {
  if (emulated()) {
    const int k = std::clamp(tuning().lanes, 16, warp_width(GetParam())) + 3;
    for (const Operation operation : operations(2)) {
      expect_hard_cases_solved(any_problem(operation, k), 1);
    }
    return;
  }
  for (const Operation operation : operations()) {
    std::vector sides{sanitized ? 35 : one_of<int>({32, 35, 64, 70})};
    if (on_real_gpu()) sides.push_back(one_of<int>({77, 96, 128, 141}));
    if (on_real_gpu() && !takes_samples()) sides.push_back(263);
    for (const int k : some_of(takes_samples() ? 1 : 3, sides)) {
      expect_hard_cases_solved(any_problem(operation, k), k < 100 && !sanitized ? 3 : 1);
    }
  }
}

TEST_P(Direct, TakesLongMatricesAndManyRightHandSides) {
  std::vector lengths{emulated() ? 70 : 301};
  // Too long for the chip, or only just short enough.
  if (!sanitized && !is_forced())
    lengths.insert(lengths.end(), {1531, on_real_gpu() ? 20011 : 6007});
  for (const Operation operation : operations()) {
    if (!takes_any_shape(operation) && !takes_right_hand_sides(operation)) continue;
    for (const int length : lengths) {
      const int k = 1 + below(emulated() ? 3 : 7);
      Options options = one_of(every_option(operation));
      options.full &= length < 400;
      const bool wide = !takes_any_shape(operation) || (below(3) == 0 && length < 2000);
      const Problem problem = direct_problem(operation, any_dtype(), wide ? k : length,
                                             wide ? length : k, options, wide ? length : 5);
      expect_hard_cases_solved(served(problem), emulated() || length > 400 ? 2 : 4);
    }
  }
}

TEST_P(Direct, KeepsNaNToItsMatrixOrColumn) {
  for (const Operation operation : operations()) {
    // LAPACK's route hands these to the native kernel, which at this size needs a workspace.
    const bool large = GetParam().backend == Backend::vendor && !sanitized && below(2) == 0;
    const Problem problem = any_problem(operation, large ? 115 : 2 + below(emulated() ? 5 : 12));
    SCOPED_TRACE(describe(problem));
    const Cases hard = hard_cases(problem);
    // Among zeros, where a shortcut would swallow it, and among numbers.
    Cases cases{hard[takes_reflectors(operation) ? 0 : 1], hard[0], hard[0], hard[0], hard[0]};
    std::vector<std::size_t> read;
    for (std::size_t k = 0; k < hard[0].inputs[0].entries.size(); ++k) {
      if (!std::isnan(hard[0].inputs[0].entries[k].real())) read.push_back(k);
    }
    cases[0].inputs[0].entries[one_of(read)] = NAN;
    cases[2].inputs[0].entries[one_of(read)] = NAN;
    cases[3].inputs[0].entries[one_of(read)] = INFINITY;
    const int spoiled = below(std::max<std::int64_t>(problem.right_hand_sides, 1));
    const auto entry = [&](Matrix& b, int i, int side) -> Number& {
      return problem.options.right ? b(side, i) : b(i, side);
    };
    if (takes_right_hand_sides(operation)) {
      entry(cases[4].inputs.back(), below(problem.rows), spoiled) = NAN;
    }

    auto results = results_of(problem, cases, {.fill = 0});
    expect_direct_result(problem, cases[1], results[1]);
    const bool has_q = operation == qr && problem.options.vectors && !problem.options.packed;
    for (const int bad : {0, 2}) {
      EXPECT_TRUE(has_nan(results[bad].outputs[has_q ? 1 : 0])) << "at " << bad;
      EXPECT_TRUE(operation != slogdet || has_nan(results[bad].outputs[1])) << "at " << bad;
      EXPECT_EQ(results[bad].info > 0, operation == cholesky) << "at " << bad;
    }
    for (const Result& result : results) {
      EXPECT_TRUE(!problem.options.pivoting || is_permutation(indices(result.outputs.back())));
    }
    if (!takes_right_hand_sides(operation)) continue;
    Matrix& x = results[4].outputs[0];
    EXPECT_TRUE(has_nan(x));
    for (int i = 0; i < problem.rows; ++i) {
      entry(x, i, spoiled) = entry(results[1].outputs[0], i, spoiled);
    }
    expect_direct_result(problem, cases[1], results[4]);
  }
}

TEST_P(Direct, GivesTheSameBitsAtAnyPlaceInAnyCompany) {
  if (GetParam().backend != Backend::native) GTEST_SKIP() << "promised on native routes only";
  const int count = on_real_gpu() ? 401 : std::max(3, 33 / tuning().lanes | 1);
  for (const Operation operation : operations(3)) {
    const Problem problem = any_problem(operation, 3 + below(emulated() ? 4 : 17));
    const Cases others = hard_cases(problem);
    Cases cases(count, others[0]);
    for (int k = 1; k < count; k += 2) cases[k] = one_of(others);
    Placement placement = any_placement();
    const auto first = results_of(problem, cases, placement);
    placement.fill = 0x3c;
    const auto second = results_of(problem, cases, placement);
    for (int k = 0; k < count; ++k) {
      ASSERT_TRUE(same_bits(first[k], second[k % 2 == 0 ? 0 : k]))
          << describe(problem) << "; " << describe(placement) << ", at " << k;
    }
  }
}

TEST_P(Direct, QuicklyCountsPivotsFromOneIfAsked) {
  const auto count_from_one = [](Matrix& pivots) {
    for (int k = 0; k < pivots.rows; ++k) pivots(k, 0) += 1;
  };
  auto chosen = some_of<Operation>(takes_samples() ? 1 : 5, {lu_factor, solve, inv, det, slogdet});
  chosen.push_back(lu_solve);
  for (const Operation operation : chosen) {
    Options options = one_of(every_option(operation));
    options.factors = operation != lu_factor && operation != lu_solve;
    Problem problem = any_problem(operation, emulated() ? 5 : 21, any_dtype(), options);
    Cases cases = random_cases(problem, 2);
    std::vector<Result> expected = results_of(problem, cases);
    problem.options.from_one = true;
    for (std::size_t k = 0; k < cases.size(); ++k) {
      auto& outputs = expected[k].outputs;
      if (operation == lu_solve) {
        count_from_one(cases[k].inputs[1]);
      } else {
        count_from_one(operation == lu_factor ? outputs[1] : outputs.back());
      }
    }
    EXPECT_TRUE(
        std::ranges::equal(results_of(problem, cases), expected,
                           [](const Result& x, const Result& y) { return same_bits(x, y); }))
        << describe(problem);
  }
}

class DirectRegisters : public Direct {};

// Orders that fill a grid, that just need it, and that skip some phases.
TEST_P(DirectRegisters, QuicklyFillsEveryGridAndPadsIt) {
  const std::vector<std::pair<Operation, Options>> forms{{cholesky, {}},
                                                         {lu_factor, {.permutation = true}},
                                                         {solve, {}},
                                                         {qr, {}},
                                                         {qr, {.pivoting = true}}};
  int solved = 0;
  for (const auto& [operation, options] : forms) {
    for (const Dtype dtype :
         some_of<Dtype>(emulated() ? 1 : 4, {all_dtypes, all_dtypes + (emulated() ? 3 : 4)})) {
      Problem problem = direct_problem(
          operation, dtype, takes_tall_tiles() && operation == qr ? 2 : 1, 1, options, 2);
      const RegisterTile tile =
          factorization_of(problem).on_chip.needs(problem).tiles[tuning().tile];
      const int largest = emulated() ? 32 / (tile.below > 0 ? 2 : 1) : 256;
      for (int full = tile.cols; full > 0 && full <= largest; full *= 2) {
        problem.rows = problem.cols = one_of<int>({full, full / 2 + 1, full - 1 - below(full / 2)});
        if (const int room = tile.rows_below(full / tile.cols))
          problem.rows += one_of<int>({room, room - below(room)});
        if (grid_lanes(tuning(), problem) == 0 || !serves_directly(GetParam(), problem)) continue;
        expect_hard_cases_solved(problem, emulated() || full > 48 ? 2 : 5);
        ++solved;
      }
    }
  }
  EXPECT_GT(solved, 0);
}

class DirectConventions : public Direct {
 protected:
  Problem square(Operation operation, Dtype dtype, const Options& options = {}) {
    int k = 6;
    if (!emulated()) k = on_real_gpu() ? 70 : 19;
    return served(direct_problem(operation, dtype, k, k, options, 0));
  }

  static Case table(const Problem& problem, const std::function<Number(int, int)>& entry) {
    const int n = static_cast<int>(problem.rows);
    return {"", {rounded(tabulate(n, n, entry), problem.dtype)}};
  }
};

TEST_P(DirectConventions, ChoosesLapacksRows) {
  for (const Dtype dtype : dtypes()) {
    const Problem problem = square(lu_factor, dtype);
    SCOPED_TRACE(describe(problem));
    const int n = static_cast<int>(problem.rows);
    // All as large in |re| + |im|, though not in modulus.
    const Number diagonal = is_complex(dtype) ? Number{0.5, 0.5} : 1;
    const Case ties = table(problem, [&](int i, int j) {
      return i == j ? diagonal : Number(i > j ? (i + j) % 2 * 2 - 1 : 0);
    });
    const Case nan = table(problem, [&](int i, int j) -> Number {
      if (j == 0 && i >= n / 2) return NAN;
      return i == j ? 9 : 1;
    });
    const auto results = results_of(problem, {ties, nan});
    EXPECT_EQ(indices(results[0].outputs[1]), after_swaps({}, n));
    EXPECT_EQ(indices(results[1].outputs[1])[0], n / 2);

    const Problem logarithm = square(slogdet, dtype);
    const double subnormal = is_single_precision(dtype) ? 1e-40 : 1e-310;
    expect_solved(logarithm, {table(logarithm, [&](int, int) { return subnormal; })});
  }
}

TEST_P(DirectConventions, ChoosesLapacksColumns) {
  if (is_gpu_vendor(GetParam())) GTEST_SKIP() << "the vendor has no pivoted QR";
  for (const Dtype dtype : dtypes()) {
    const Problem problem = square(qr, dtype, {.packed = true, .pivoting = true, .pinned = true});
    SCOPED_TRACE(describe(problem));
    const int n = static_cast<int>(problem.rows);
    Case ties = table(problem, [&](int i, int j) { return i == j ? 1 + int{i == n - 1} : 0; });
    ties.inputs.emplace_back(n, 1);
    Case pinned = table(problem, [](int, int) { return 0; });
    pinned.inputs.push_back(tabulate(n, 1, [](int j, int) { return j % 2; }));
    std::vector<int> swaps;
    for (int j = 1; j < n; j += 2) swaps.push_back(j);
    const auto results = results_of(problem, {ties, pinned});
    EXPECT_EQ(indices(results[0].outputs[2]), after_swaps({n - 1}, n));
    EXPECT_EQ(indices(results[1].outputs[2]), after_swaps(swaps, n));

    Problem unpinned = problem;
    unpinned.options.pinned = false;
    ties.inputs.pop_back();
    EXPECT_EQ(indices(results_of(unpinned, {ties})[0].outputs[2]), after_swaps({n - 1}, n));
  }
}

// A triangle is left as it is. Every mode has the signs of the packed one.
TEST_P(DirectConventions, ChoosesLapacksSigns) {
  for (const Dtype dtype : dtypes()) {
    Problem problem = square(qr, dtype, {.packed = true});
    SCOPED_TRACE(describe(problem));
    const int n = static_cast<int>(problem.rows);
    const Matrix g = random_matrix(n, dtype, 1);
    const Case upper = table(problem, [&](int i, int j) {
      return i == j ? g(i, i).real() : g(i, j) * static_cast<double>(i < j);
    });
    problem.options = {.packed = true};
    const auto packed = results_of(problem, {upper, {"", {g}}});
    EXPECT_EQ(norm(packed[0].outputs[0] - upper.inputs[0]), 0);
    EXPECT_EQ(norm(packed[0].outputs[1]), 0);
    for (const Options& options : {Options{}, Options{.vectors = false}}) {
      problem.options = options;
      const Matrix r = results_of(problem, {{"", {g}}})[0].outputs.back();
      for (int k = 0; k < n; ++k) EXPECT_GT((r(k, k) * packed[1].outputs[0](k, k)).real(), 0) << k;
    }
  }
}

class DirectTable : public Direct {
 protected:
  static constexpr std::size_t free_bytes = std::size_t{48} * 1024;

  static void expect_lean(Problem problem) {
    const auto bytes_of = [](const auto& matrix) {
      return matrix.rows * matrix.cols * size_of(matrix.dtype);
    };
    problem.batch = 3;
    std::size_t operands = 0;
    for (const OperandShape& shape : input_shapes(problem)) operands += bytes_of(shape);
    for (const OperandShape& shape : output_shapes(problem)) operands += bytes_of(shape);
    const std::size_t bytes = native_workspace_per_matrix(problem);
    // Beside a long and thin matrix, a column of c or Q, or the columns' order, is not small.
    std::size_t on_chip = bytes_of(problem);
    if (problem.operation == apply_q || problem.options.full) {
      on_chip += problem.rows * size_of(problem.dtype);
    }
    if (problem.options.pivoting) on_chip += problem.cols * sizeof(std::int32_t);
    ASSERT_LE(bytes, on_chip <= free_bytes ? 0 : 4 * operands) << describe(problem);
    try {
      const Plan result = plan_on(GetParam(), problem);
      ASSERT_EQ(result.workspace_bytes, problem.batch * bytes) << describe(problem);
      ASSERT_TRUE(result.capturable);
    } catch (const Error& error) {
      FAIL() << describe(problem) << ": " << error.what();
    }
  }
};

TEST_P(DirectTable, NeedsNoWorkspaceUpTo48KbAndAtMostFourTimesTheOperandsAbove) {
  for (const Operation operation : direct_operations) {
    const auto all_options = every_option(operation);
    for (std::int64_t k = 1; k <= max_short_side && !HasFailure(); k += k < 256 ? 1 : k) {
      for (const Dtype dtype : dtypes()) {
        const auto last_free = static_cast<std::int64_t>(free_bytes / size_of(dtype)) / k;
        for (const std::int64_t m :
             {k, k + 1, 5 * k, last_free, last_free + 1, 4 * last_free, std::int64_t{1} << 30}) {
          if (m < k || (m > k && !takes_any_shape(operation))) continue;
          Options options = one_of(all_options);
          options.full &= m <= max_short_side;
          const int sides = one_of<int>({1, 7, 1'000'000});
          expect_lean(direct_problem(operation, dtype, m, k, options, sides));
          expect_lean(direct_problem(operation, dtype, k, m, options, sides));
        }
      }
    }
  }
}

TEST_P(DirectTable, TakesEmptyBatchesMatricesAndRightHandSides) {
  for (const Operation operation : direct_operations) {
    for (const Options& options : some_of(on_real_gpu() ? 2 : 12, every_option(operation))) {
      for (const auto& [rows, cols, sides] :
           {std::array{0, 0, 2}, {0, 3, 2}, {5, 0, 2}, {3, 3, 0}}) {
        Problem problem = direct_problem(operation, any_dtype(), rows, cols, options, sides);
        if (operation == householder_product) problem.reflectors = 0;
        expect_solved(problem, random_cases(problem, 3), {.padding = 1});
      }
      EXPECT_TRUE(results_of(direct_problem(operation, any_dtype(), 3, 3, options, 1), {}).empty());
    }
  }
}

std::vector<Route> register_routes() {
  std::vector<Route> list = direct_routes();
  std::erase_if(list, [](const Route& route) {
    return !route.direct_tuning || route.direct_tuning({}).storage != Storage::registers;
  });
  return list;
}

const testing::PrintToStringParamName by_name;
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(DirectRegisters);  // a CPU has none
INSTANTIATE_TEST_SUITE_P(, DirectRegisters, testing::ValuesIn(register_routes()), by_name);
INSTANTIATE_TEST_SUITE_P(, Direct, testing::ValuesIn(direct_routes()), by_name);
INSTANTIATE_TEST_SUITE_P(, DirectConventions, testing::ValuesIn(direct_routes()), by_name);
INSTANTIATE_TEST_SUITE_P(, DirectTable, testing::ValuesIn(table_routes()), by_name);

}  // namespace
}  // namespace shoal::test
