// pivots_to_permutation, cholesky_update and the tridiagonal form, on every native route.
#include <random>

#include "derived.hpp"
#include "linalg/tridiagonal_form/plan.hpp"

namespace shoal::test {
namespace {

using Inputs = std::vector<Matrix>;

class DerivedPermutation : public Derived {
 protected:
  /// The pivots may point backwards, and a few are out of range.
  static void check(int size, int count, int batch, bool traced, const Placement& placement = {}) {
    std::mt19937 random(size + count);
    std::uniform_int_distribution pivot(-2, size + 1);
    std::vector<Case> cases(batch);
    for (Case& item : cases) {
      item.inputs = {tabulate(count, 1, [&](int k, int) {
        return k % 11 == 5 ? std::numeric_limits<int>::min() : pivot(random);
      })};
    }
    const auto expect_swapped = [&](const Inputs& inputs, const Result& result) {
      Matrix expected = tabulate(size, 1, [](int i, int) { return i; });
      for (int k = 0; k < count; ++k) {
        const auto other = static_cast<int>(inputs[0](k, 0).real());
        if (other >= 0 && other < size) std::swap(expected(k, 0), expected(other, 0));
      }
      EXPECT_TRUE(same_bits(result, {{expected}, info_ok}));
    };
    expect_all({Operation::pivots_to_permutation, Dtype::int32, 1, size, count}, cases,
               traced && !on_cpu() ? "traced back" : "per matrix, swaps", expect_swapped,
               placement);
  }
};

TEST_P(DerivedPermutation, QuickSwapsInOrderAndSkipsPivotsOutOfRange) {
  for (const auto& [size, count] : {std::pair{0, 0}, {5, 0}, {1, 1}, {4, 4}, {37, 9}, {300, 300}}) {
    check(size, count, size < 10 ? 70 : 2, true);
  }
  check(33, 33, 3, true, {.input = Order::backwards, .output = Order::columns, .padding = 2});
}

TEST_P(DerivedPermutation, QuickSwapsInLongPermutations) { check(750'000, 300, 3, false); }

class DerivedUpdate : public Derived {
 protected:
  static Case make_case(const std::string& name, const Matrix& r, const Matrix& w, Dtype dtype) {
    const Matrix upper = tabulate(r.rows, r.cols, [&](int i, int j) {
      return i > j ? Number{quiet_nan, quiet_nan} : r(i, j);
    });
    return {name, {rounded(upper, dtype), rounded(w, dtype)}};
  }

  static std::vector<Case> hard_cases(int n, Dtype dtype) {
    const Matrix r = random_matrix(n, dtype, 1);
    const Matrix w = random_matrix(n, 1, dtype, 2);
    const int range = exponent_range(dtype);
    std::vector cases{make_case("random", r, w, dtype), make_case("zero r", {n, n}, w, dtype),
                      make_case("tiny w", r, scaled(w, 4 - range), dtype),
                      make_case("tiny r", scaled(r, 4 - range), w, dtype)};
    for (const int exponent : {range - 7, range / 2 + 1, -range / 2 - 3, 4 - range, -10 - range}) {
      cases.push_back(make_case("times 2^" + std::to_string(exponent), scaled(r, exponent),
                                scaled(w, exponent), dtype));
    }
    return cases;
  }

  static void check(int n, Dtype dtype, const std::vector<Case>& cases) {
    const auto expect_updated = [&](const Inputs& inputs, const Result& result) {
      const Matrix stacked = tabulate(n + 1, n, [&](int i, int j) {
        if (i == n) return std::conj(inputs[1](j, 0));
        return i > j ? 0 : inputs[0](i, j);
      });
      const Gauge gauge(stacked, dtype);
      const Matrix factor = gauge.to_scale(result.outputs[0]);
      gauge.expect_small(adjoint(factor) * factor - adjoint(gauge.a()) * gauge.a(), "the update");
      expect_zero_below(factor, 0);
      EXPECT_GT(factor(0, 0).real(), -0.0);
      EXPECT_EQ(factor(0, 0).imag(), 0);
      EXPECT_EQ(result.info, info_ok);
    };
    expect_all({Operation::cholesky_update, dtype, 1, n, n}, cases, "rotations", expect_updated);
  }
};

TEST_P(DerivedUpdate, IsAccurateAtAnyScale) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {1, 2, 3, 8, 33}) check(n, dtype, hard_cases(n, dtype));
    if (!slow()) check(130, dtype, {hard_cases(130, dtype)[0]});
  }
}

TEST_P(DerivedUpdate, QuickRepeatsItsBitsInGroupsAndBlocks) {
  for (const Dtype dtype : all_dtypes) {
    for (const int n : {5, 2 * warp_width(GetParam()) + 3}) {
      std::vector<Case> cases = hard_cases(n, dtype);
      cases.resize(n > 5 ? 1 : 3);
      if (n < 100) check(n, dtype, cases);
      expect_repeatable({Operation::cholesky_update, dtype, 1, n, n}, cases);
    }
  }
}

TEST_P(DerivedUpdate, LeavesRowsAloneThatNeedNoRotation) {
  const Case given = make_case("", {{-2, 1, 5}, {0, -3, 7}, {0, 0, 1}}, {{0}, {4}, {-1}}, {});
  const auto expect_known = [](const Inputs&, const Result& result) {
    const Matrix expected{{-2, 1, 5}, {0, 5, -5}, {0, 0, std::sqrt(26)}};
    EXPECT_LE(norm(result.outputs[0] - expected), 1e-14);
  };
  expect_all({Operation::cholesky_update, Dtype::float64, 1, 3, 3}, {given}, "", expect_known);
  expect_all({Operation::cholesky_update, Dtype::float64, 1, 0, 0}, {{"", {{0, 0}, {0, 1}}}}, "",
             [](const Inputs&, const Result& result) { EXPECT_EQ(result.info, info_ok); });
}

class DerivedTridiagonal : public Derived {
 protected:
  static Problem problem_of(int n, Dtype dtype, bool upper) {
    return {Operation::tridiagonal, dtype, 1, n, n, {.upper = upper}};
  }

  /// The product of the reflectors, as LAPACK defines it for either triangle.
  static Matrix product_of(const Matrix& packed, const Matrix& tau, bool upper) {
    const int n = packed.rows;
    Matrix q = identity(n);
    for (int step = 0; step < n - 1; ++step) {
      const int k = upper ? n - 2 - step : step;
      const int one = upper ? k : k + 1;
      const Matrix v = tabulate(n, 1, [&](int i, int) -> Number {
        if (i == one) return 1;
        return (i < one) == upper ? packed(i, upper ? k + 1 : k) : 0;
      });
      q = q - (q * v) * (Matrix{{tau(k, 0)}} * adjoint(v));
    }
    return q;
  }

  static void expect_form(const Problem& problem, const Matrix& given, const Result& result) {
    const int n = given.rows;
    const bool upper = problem.options.upper;
    const Matrix& packed = result.outputs[0];
    const Matrix form = tabulate(n, n, [&](int i, int j) -> Number {
      if (i == j) return result.outputs[1](i, 0);
      return std::abs(i - j) == 1 ? result.outputs[2](std::min(i, j), 0) : 0;
    });
    const Gauge gauge(hermitian(upper ? adjoint(given) : given), problem.dtype);
    gauge.expect_similar(form, product_of(packed, result.outputs[3], upper));
    const Matrix expected = tabulate(n, n, [&](int i, int j) {
      if (i != j && (i < j) != upper) return given(i, j);
      return std::abs(i - j) <= 1 ? form(i, j) : packed(i, j);
    });
    EXPECT_TRUE(same_bits(packed, expected)) << "the bands, and the other triangle as it came";
    EXPECT_EQ(result.info, info_ok);
  }

  static void check(const Problem& problem, const std::vector<NamedMatrix>& matrices,
                    const std::string& kernel = "on chip") {
    std::vector<Case> cases;
    cases.reserve(matrices.size());
    for (const auto& [name, a] : matrices) {
      cases.push_back({name, {rounded(only_triangle(a, problem.options.upper), problem.dtype)}});
    }
    expect_all(problem, cases, kernel, [&](const Inputs& inputs, const Result& result) {
      expect_form(problem, inputs[0], result);
    });
    cases.resize(std::min<std::size_t>(cases.size(), 2));
    if (problem.rows < 64) expect_repeatable(problem, cases);
  }
};

TEST_P(DerivedTridiagonal, IsAccurateOnHardMatrices) {
  int turn = 0;
  for (const Dtype dtype : dtypes()) {
    for (const int n : {1, 2, 3, 7, 18, slow() ? 4 : 35}) {
      ++turn;
      check(problem_of(n, dtype, (turn + turn / 6) % 2 == 0),
            affordable(hard_spectral_matrices(Operation::eigh, n, n, dtype), turn));
    }
  }
}

TEST_P(DerivedTridiagonal, QuickReducesInGroupsAndBlocks) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {6, 33}) {
      check(problem_of(n, dtype, is_complex(dtype)),
            {{"random", hermitian(random_matrix(n, dtype, 1))}});
    }
  }
}

TEST_P(DerivedTridiagonal, TakesBlocksWhereTheChipIsTooSmall) {
  const auto room = static_cast<double>(device_properties(GetParam().device).on_chip_bytes);
  const auto n = static_cast<int>(std::sqrt(room / 16));
  if (emulated()) GTEST_SKIP() << "smaller matrices run these kernels";
  check(problem_of(n, Dtype::complex128, true),
        {{"random", hermitian(random_matrix(n, Dtype::complex128, 1))}}, "blocked");
}

TEST_P(DerivedTridiagonal, QuickReducesInBlocksAtAnyScaleAndFailsAlone) {
  for (const Dtype dtype : dtypes()) {
    const int n = emulated() ? 5 : 37;
    Problem problem = problem_of(n, dtype, is_complex(dtype));
    const auto given = [&](int exponent) {
      const Matrix a = scaled(hermitian(random_matrix(n, dtype, 1)), exponent);
      return rounded(only_triangle(a, problem.options.upper), dtype);
    };
    std::vector inputs{given(0), given(exponent_range(dtype) - 6), given(-exponent_range(dtype))};
    inputs[0](2, 2) = quiet_nan;
    problem.batch = std::ssize(inputs);
    const auto results =
        run_on(tridiagonal_form::plan_blocked(problem, GetParam().device, {}), inputs,
               {.input = Order::backwards, .padding = 1, .barely_aligned = true});
    EXPECT_EQ(results[0].info, info_not_finite);
    EXPECT_TRUE(std::ranges::all_of(results[0].outputs, is_all_nan));
    for (const int k : {1, 2}) expect_form(problem, inputs[k], results[k]);
  }
}

TEST_P(DerivedTridiagonal, HasTheSignsOfLapackAndFailsAlone) {
  const Matrix a{{1, 3, 4}, {3, 2, 0}, {4, 0, 2}};
  Matrix spoiled = a;
  spoiled(2, 1) = quiet_nan;
  const auto results = run_on(plan_for(problem_of(3, Dtype::float64, false), 2), {spoiled, a});
  EXPECT_EQ(results[0].info, info_not_finite);
  EXPECT_TRUE(std::ranges::all_of(results[0].outputs, is_all_nan));
  EXPECT_LE(norm(results[1].outputs[0] - Matrix{{1, 3, 4}, {-5, 2, 0}, {0.5, 0, 2}}), 1e-14);
  EXPECT_LE(norm(results[1].outputs[3] - Matrix{{1.6}, {0}}), 1e-14);
  EXPECT_EQ(run_on(plan_for(problem_of(0, Dtype::float32, true), 1), {{0, 0}})[0].info, info_ok);
}

INSTANTIATE_TEST_SUITE_P(, DerivedPermutation, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, DerivedUpdate, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, DerivedTridiagonal, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
