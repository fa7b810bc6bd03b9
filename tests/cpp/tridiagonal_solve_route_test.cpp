// tridiagonal_solve, by each of its passes.
#include <cmath>
#include <functional>

#include "derived.hpp"
#include "linalg/tridiagonal_solve/plan.hpp"

namespace shoal::test {
namespace {

using Inputs = std::vector<Matrix>;
using Tuning = tridiagonal_solve::Tuning;

/// Parts of 3 rows, tiles of 12 and runs of 4: 200 unknowns have three levels of runs.
constexpr Tuning in_tiles{
    .serial_rows = 0, .part_rows = 3, .whole_bytes = 0, .tile_parts = 4, .run = 4};
constexpr Tuning in_parts{.serial_rows = 1, .part_rows = 3};

/// Of row i, given a standard normal number: the entry left of (-1), on (0) or right of the
/// diagonal.
using Band = std::function<Number(int i, int offset, Number g)>;

Case system_of(const std::string& name, int n, int sides, Dtype dtype, const Band& band,
               int exponent = 0) {
  const Matrix g = random_matrix(n, 3, dtype, n);
  Case made{name, {}};
  for (const int offset : {-1, 0, 1}) {
    const Matrix diagonal = tabulate(n, 1, [&](int i, int) {
      return i + offset < 0 || i + offset >= n ? unread : band(i, offset, g(i, offset + 1));
    });
    made.inputs.push_back(rounded(scaled(diagonal, exponent), dtype));
  }
  made.inputs.push_back(rounded(scaled(random_matrix(n, sides, dtype, 5), exponent), dtype));
  return made;
}

Number dominant(int /*i*/, int offset, Number g) { return offset == 0 ? g + 9.0 : g; }

std::vector<Case> hard_systems(int n, int sides, Dtype dtype) {
  const auto of = [&](const std::string& name, const Band& band, int exponent = 0) {
    return system_of(name, n, sides, dtype, band, exponent);
  };
  const auto any = [](int, int, Number g) { return g; };
  // With a zero diagonal every stretch of an odd length is singular. The corner mends an odd n.
  const auto hollow = [n](double size) {
    return [=](int i, int offset, Number g) {
      if (offset != 0) return 1.0 + g / 64.0;
      return n % 2 == 1 && i == 0 ? Number{1} : size * g;
    };
  };
  const int range = exponent_range(dtype);
  return {
      of("random", any),
      of("zero diagonal", hollow(0)),
      of("tiny diagonal", hollow(epsilon(dtype))),
      of("dominant", dominant),
      of("Laplacian", [](int, int offset, Number) { return offset == 0 ? 2 : -1; }),
      of("Helmholtz", [](int, int offset, Number) { return offset == 0 ? 1.3 : -1; }),
      of("decoupled", [](int i, int offset, Number g) { return offset * (i % 3) != 0 ? 0 : g; }),
      of("graded rows", [](int i, int, Number g) { return g * std::ldexp(1.0, i * 7 % 40); }),
      of("graded columns",
         [](int i, int offset, Number g) { return g * std::ldexp(1.0, (i + offset) * 7 % 40); }),
      of("huge", any, range - 16),
      of("tiny", any, 20 - range)};
}

/// The largest residual in each column, in roundings of |A| |x|. It does not grow with n.
double backward_error(const Inputs& inputs, const Matrix& x, Dtype dtype) {
  const auto each_term = [&](int i, const auto& visit) {
    for (int j = std::max(i - 1, 0); j <= std::min(i + 1, x.rows - 1); ++j) {
      visit(std::complex<long double>(inputs[j - i + 1](i, 0)), j);
    }
  };
  long double worst = 0;
  for (int c = 0; c < x.cols; ++c) {
    long double residual = 0;
    long double size = 0;
    long double length = 0;
    for (int i = 0; i < x.rows; ++i) {
      std::complex<long double> rest = inputs[3](i, c);
      each_term(i, [&](std::complex<long double> entry, int j) {
        rest -= entry * std::complex<long double>(x(j, c));
        size = std::max(size, std::abs(entry));
      });
      if (!std::isfinite(std::abs(rest))) return INFINITY;
      residual = std::max(residual, std::abs(rest));
      length = std::max<long double>(length, std::abs(x(i, c)));
    }
    worst = std::max(worst, residual / (size * length * epsilon(dtype)));
  }
  return static_cast<double>(worst);
}

class TridiagonalSolve : public Derived {
 protected:
  static Plan plan_of(const std::vector<Case>& cases, Dtype dtype, const Tuning& tuning,
                      bool perturb = false) {
    const Matrix& b = cases[0].inputs[3];
    const Problem problem{Operation::tridiagonal_solve,
                          dtype,
                          std::ssize(cases),
                          b.rows,
                          b.rows,
                          {.perturb_singular = perturb},
                          Backend::native,
                          b.cols};
    return tridiagonal_solve::plan_tuned(problem, GetParam().device, tuning);
  }

  static void check(int n, int sides, Dtype dtype, const Tuning& tuning, const std::string& kernel,
                    bool perturb = false) {
    std::vector<Case> cases = hard_systems(n, sides, dtype);
    if (emulated() && n > 100) cases = {cases[n % 3], cases[3 + n % 8]};
    // A link of many rows carries the errors of a sum of that many terms.
    const double bound = accuracy_bound * std::sqrt(std::max(n / 64.0, 1.0));
    expect_all(plan_of(cases, dtype, tuning, perturb), cases, on_cpu() ? "pivoting" : kernel,
               [&](const Inputs& inputs, const Result& result) {
                 EXPECT_EQ(result.info, info_ok);
                 EXPECT_LE(backward_error(inputs, result.outputs[0], dtype), bound);
               });
  }
};

TEST_P(TridiagonalSolve, QuickSolvesShortSystemsByPivoting) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {1, 2, 3, 8, 16}) check(n, 1 + n % 3 * 5, dtype, {}, "partial pivoting");
  }
}

TEST_P(TridiagonalSolve, QuickSolvesInPartsOnChip) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {2, 3, 4, 5, 17, 41})
      check(n, 1 + n % 2 * 8, dtype, in_parts, "partitioned");
    check(17, 3, dtype, {}, "4 lanes per matrix, partitioned");
    check(64, 1, dtype, {}, "4 lanes per matrix, partitioned");
    check(512, 2, dtype, {}, "32 lanes per matrix, partitioned");
  }
}

TEST_P(TridiagonalSolve, QuickSolvesInTilesAndRuns) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {2, 13, 14, 50, 207}) check(n, 1 + n % 2 * 8, dtype, in_tiles, "tiles");
    for (const int n : {13, 14, 50}) check(n, 9, dtype, in_tiles, "partial pivoting", true);
  }
}

TEST_P(TridiagonalSolve, SolvesOnBothSidesOfWhatFitsOnChip) {
  for (const Dtype dtype : dtypes()) {
    const int longest = static_cast<int>(Tuning{}.whole_bytes / size_of(dtype) / 5);
    check(longest, 2, dtype, {}, "lanes per matrix, partitioned");
    check(longest + 1, 2, dtype, {}, "tiles");
    if (!slow()) check(40'001, 5, dtype, {}, "tiles");
  }
}

TEST_P(TridiagonalSolve, TakesFewerSidesAtOnceWhereAllDoNotFitOnChip) {
  for (const int n : {374, 384}) check(n, 4, Dtype::complex128, {}, "");
}

TEST_P(TridiagonalSolve, QuickEliminatesWithoutOverflow) {
  constexpr int n = 20;
  for (const Dtype dtype : dtypes()) {
    const double huge = std::ldexp(1.0, exponent_range(dtype) + 1);
    Case given = system_of("huge", n, 1, dtype, [&](int i, int offset, Number) {
      if (offset == 0) return huge;
      return offset == 1 - i % 2 * 2 ? offset * huge : 0.0;
    });
    given.inputs[3] = tabulate(n, 1, [&](int, int) { return huge; });
    const Matrix x = tabulate(n, 1, [](int i, int) { return i % 2; });
    for (const Tuning& tuning : {Tuning{.serial_rows = n}, in_parts, in_tiles}) {
      const Result result = run_cases(plan_of({given}, dtype, tuning), {given})[0];
      EXPECT_LE(norm(result.outputs[0] - x), accuracy_bound * n * epsilon(dtype)) << name(dtype);
    }
  }
}

TEST_P(TridiagonalSolve, QuickKeepsAFailureToItsSystemAndANaNToItsColumn) {
  constexpr int n = 53;
  constexpr Dtype dtype = Dtype::complex64;
  std::vector cases(5, system_of("fine", n, 3, dtype, dominant));
  cases[1] = system_of("zero column", n, 3, dtype, [](int i, int offset, Number g) {
    return i + offset == 30 ? 0 : dominant(i, offset, g);
  });
  cases[2].inputs[1](20, 0) = quiet_nan;
  cases[3].inputs[3](40, 1) = quiet_nan;
  for (const Tuning& tuning : {Tuning{.serial_rows = n}, in_parts, in_tiles}) {
    const std::vector<Result> results = run_cases(plan_of(cases, dtype, tuning), cases);
    EXPECT_EQ(results[1].info, 31);
    EXPECT_TRUE(is_all_nan(results[1].outputs[0]));
    EXPECT_TRUE(is_all_nan(results[2].outputs[0]));
    EXPECT_TRUE(same_bits(results[4], results[0]));
    for (int i = 0; i < n; ++i) {
      EXPECT_TRUE(std::isnan(results[3].outputs[0](i, 1).real()));
      for (const int c : {0, 2})
        EXPECT_EQ(results[3].outputs[0](i, c), results[0].outputs[0](i, c));
    }
  }
}

TEST_P(TridiagonalSolve, FindsTheZeroPivotThatRotationsWouldRoundAway) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {9, 64, 100, 333, 600}) {
      const std::vector cases{system_of("Neumann", n, 1, dtype, [n](int i, int offset, Number) {
        if (offset != 0) return -1;
        return i == 0 || i == n - 1 ? 1 : 2;
      })};
      const Result failed = run_cases(plan_of(cases, dtype, {}), cases)[0];
      EXPECT_EQ(failed.info, n);
      EXPECT_TRUE(is_all_nan(failed.outputs[0]));
      for (const Tuning& tuning : {Tuning{}, in_tiles}) {
        const Result nudged = run_cases(plan_of(cases, dtype, tuning, true), cases)[0];
        EXPECT_EQ(nudged.info, info_ok);
        EXPECT_LE(backward_error(cases[0].inputs, nudged.outputs[0], dtype), accuracy_bound);
      }
    }
  }
}

TEST_P(TridiagonalSolve, RepeatsItsBits) {
  const std::vector<Case> cases = hard_systems(39, 5, Dtype::complex64);
  for (const Tuning& tuning : {Tuning{.serial_rows = 39}, in_parts, in_tiles}) {
    expect_repeatable(plan_of(cases, Dtype::complex64, tuning), cases);
  }
}

INSTANTIATE_TEST_SUITE_P(, TridiagonalSolve, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

class TridiagonalSimd : public Derived {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(TridiagonalSimd);

TEST_P(TridiagonalSimd, SolvesHardSystemsBesideASingularOne) {
  for (const Dtype dtype : dtypes()) {
    for (const int n : {1, 2, 3, 8, 61}) {
      const int sides = 1 + n % 3 * 2;
      std::vector<Case> cases = hard_systems(n, sides, dtype);
      cases.push_back(system_of("Neumann", n, sides, dtype, [n](int i, int offset, Number) {
        return offset != 0 ? -1 : std::min(i, 1) + std::min(n - 1 - i, 1);
      }));
      const Problem problem{
          Operation::tridiagonal_solve, dtype, 1, n, n, {}, Backend::native, sides};
      const std::vector<Result> results = run_cases(plan_for(problem, cases.size()), cases);
      for (std::size_t k = 0; k + 1 < cases.size(); ++k) {
        SCOPED_TRACE(describe(problem) + ", " + cases[k].name);
        EXPECT_EQ(results[k].info, info_ok);
        EXPECT_LE(backward_error(cases[k].inputs, results[k].outputs[0], dtype), accuracy_bound);
      }
      EXPECT_EQ(results.back().info, n);
      EXPECT_TRUE(is_all_nan(results.back().outputs[0]));
      expect_repeatable(problem, cases);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, TridiagonalSimd, testing::ValuesIn(simd_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
