// What the tests of lstsq, pinv, the generalized eigh and the other derived operations share. The
// tests named Quick* reach every kernel, and are short enough for a race checker.
#pragma once

#include <algorithm>
#include <concepts>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "support/gauge.hpp"
#include "support/inputs.hpp"
#include "support/routes.hpp"
#include "support/sanitized.hpp"

namespace shoal::test {

inline constexpr double quiet_nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr Dtype some_dtypes[] = {Dtype::float64, Dtype::complex64};

/// The native routes, and LAPACK's in the CPU-only library.
inline std::vector<Route> routes_with_lapack() {
  std::vector<Route> list = table_routes();
  if (!gpu_platform()) list.push_back({"cpu_lapack", {}, Backend::vendor, std::nullopt, ""});
  return list;
}

/// NaN wherever a reader of one triangle of a Hermitian matrix has no business to look.
inline Matrix only_triangle(const Matrix& a, bool upper) {
  return tabulate(a.rows, a.cols, [&](int i, int j) {
    if (i == j) return Number{a(i, i).real(), quiet_nan};
    return (i < j) == upper ? a(i, j) : Number{quiet_nan, quiet_nan};
  });
}

inline bool is_all_nan(const Matrix& m) {
  return std::ranges::all_of(m.entries, [](Number entry) { return std::isnan(entry.real()); });
}

class Derived : public RouteTest {
 protected:
  static bool on_cpu() { return GetParam().device.platform == Platform::cpu; }

  /// Whether this program is too slow for all but small cases.
  static bool slow() { return sanitized; }

  static std::span<const Dtype> dtypes() {
    return slow() ? std::span<const Dtype>(some_dtypes) : all_dtypes;
  }

  /// Of the hard cases, a slow program takes a few that `turn` chooses.
  template <class Item>
  static std::vector<Item> affordable(const std::vector<Item>& all, int turn) {
    const std::size_t step = emulated() ? 12 : 3;
    std::vector<Item> some;
    for (std::size_t k = 0; k < all.size(); ++k) {
      if (!slow() || (k + turn) % step == 0) some.push_back(all[k]);
    }
    return some;
  }

  static Plan plan_for(Problem problem, std::size_t batch) {
    problem.batch = static_cast<std::int64_t>(batch);
    Plan result = plan_on(GetParam(), problem);
    if (result.route == Backend::native) {
      EXPECT_EQ(result.workspace_bytes, batch * native_workspace_per_matrix(problem));
      EXPECT_TRUE(result.capturable);
    }
    return result;
  }

  /// Runs the cases as one batch, on a plan whose kernel mentions `kernel`, and calls
  /// `check(inputs, result)` for each.
  template <class Check>
  static void expect_all(const Problem& problem, const std::vector<Case>& cases,
                         const std::string& kernel, const Check& check,
                         const Placement& placement = {}) {
    expect_all(plan_for(problem, cases.size()), cases, kernel, check, placement);
  }

  template <class Check>
  static void expect_all(const std::same_as<Plan> auto& chosen, const std::vector<Case>& cases,
                         const std::string& kernel, const Check& check,
                         const Placement& placement = {}) {
    SCOPED_TRACE(describe(chosen.problem) + " by " + chosen.kernel);
    EXPECT_NE(chosen.kernel.find(kernel), std::string::npos) << kernel;
    const std::vector<Result> results = run_cases(chosen, cases, placement);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      SCOPED_TRACE(cases[k].name);
      check(cases[k].inputs, results[k]);
    }
  }

  /// The same bits at another place in the batch, in other layouts and with other old data.
  static void expect_repeatable(const Problem& problem, const std::vector<Case>& cases) {
    expect_repeatable(plan_for(problem, cases.size()), cases);
  }

  static void expect_repeatable(const std::same_as<Plan> auto& chosen, std::vector<Case> cases) {
    SCOPED_TRACE(describe(chosen.problem) + " by " + chosen.kernel);
    const std::vector<Result> first = run_cases(chosen, cases);
    std::ranges::reverse(cases);
    const std::vector<Result> second = run_cases(chosen, cases,
                                                 {.input = Order::backwards,
                                                  .output = Order::columns,
                                                  .padding = 1,
                                                  .fill = 0x3c,
                                                  .later_inputs = Order::columns,
                                                  .barely_aligned = true});
    if (chosen.route != Backend::native) return;
    for (std::size_t k = 0; k < cases.size(); ++k) {
      EXPECT_TRUE(same_bits(second[k], first[cases.size() - 1 - k])) << cases[k].name;
    }
  }
};

}  // namespace shoal::test
