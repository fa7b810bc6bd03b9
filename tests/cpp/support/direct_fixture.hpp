// Draws problems of Cholesky, LU, QR and their solves that a route takes, and runs them on it.
#pragma once

#include <algorithm>
#include <random>

#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/routes.hpp"
#include "support/sanitized.hpp"
#include "support/vendor_routes.hpp"

namespace shoal::test {

using Cases = std::vector<Case>;

/// There are too many combinations to try them all on every route. So each route and test draws
/// its own, seeded by its name. With --gtest_random_seed=N they draw others.
class Direct : public RouteTest {
 protected:
  static bool on_real_gpu() { return GetParam().device.platform != Platform::cpu && !emulated(); }

  static bool is_forced() { return GetParam().direct_tuning || GetParam().blocked; }

  /// The emulated lanes are slow, and so are a GPU's allocations and copies over so many tiers.
  static bool takes_samples() { return emulated() || (on_real_gpu() && is_forced()); }

  static direct::Tuning tuning() {
    if (GetParam().direct_tuning) return GetParam().direct_tuning({});
    return {.lanes = GetParam().blocked ? 64 : 8};
  }

  static bool in_registers() { return tuning().storage == Storage::registers; }

  /// The last tiles are mostly those of QR for tall matrices.
  static bool takes_tall_tiles() { return in_registers() && tuning().tile >= 3; }

  int below(std::size_t limit) { return static_cast<int>(generator_() % limit); }

  template <class Item>
  Item one_of(const std::vector<Item>& items) {
    return items[below(items.size())];
  }

  /// At most `count` of the items, in any order.
  template <class Item>
  std::vector<Item> some_of(std::size_t count, std::vector<Item> items) {
    std::ranges::shuffle(items, generator_);
    items.resize(std::min(count, items.size()));
    return items;
  }

  /// All of them, or a few as a sample. Each test takes others, and Quick* all.
  std::vector<Operation> operations(std::size_t few = std::size(direct_operations)) {
    using enum Operation;
    if (takes_tall_tiles()) return some_of<Operation>(few, {lu_factor, qr, householder_product});
    if (in_registers()) {
      return some_of<Operation>(std::min<std::size_t>(few, 5),
                                {cholesky, lu_factor, det, solve, inv, qr, householder_product});
    }
    const std::vector all(std::begin(direct_operations), std::end(direct_operations));
    if (on_real_gpu()) few = std::min<std::size_t>(few, 4);
    return takes_samples() ? some_of(few, all) : all;
  }

  std::vector<Dtype> dtypes() {
    return some_of<Dtype>(sanitized || takes_samples() ? 1 : 4, {all_dtypes, all_dtypes + 4});
  }

  Dtype any_dtype() { return all_dtypes[below(4)]; }

  /// The problem, or a smaller one that this route takes.
  Problem served(Problem problem) {
    if (vendor_lacks(GetParam(), problem))
      problem.options.pivoting = problem.options.pinned = false;
    if (tuning().storage == Storage::fixed) {
      problem.rows = problem.cols = 2 + below(3);
      if (problem.operation == Operation::apply_q) problem.reflectors = problem.rows;
    }
    const bool may_be_tall = takes_tall_tiles() && problem.operation != Operation::lu_factor;
    if (in_registers() && !may_be_tall)
      problem.rows = problem.cols = std::min(problem.rows, problem.cols);
    while (!serves_directly(GetParam(), problem)) {
      const std::int64_t longest = std::max({problem.rows, problem.cols, problem.right_hand_sides});
      for (std::int64_t* size : {&problem.rows, &problem.cols, &problem.right_hand_sides}) {
        if (*size == longest) --*size;
      }
    }
    problem.reflectors = std::min({problem.reflectors, problem.rows, problem.cols});
    return problem;
  }

  /// With a shorter side of k, if the route takes that.
  Problem any_problem(Operation operation, int k, Dtype dtype, const Options& options) {
    const int longer = k + one_of<int>({0, 1, 2 + k / 2});
    const bool wide = below(3) == 0;
    const int sides = one_of<int>({1, 1, 2, 3, 4, k + 1, emulated() ? 9 : 37});
    Problem problem =
        direct_problem(operation, dtype, wide ? k : longer, wide ? longer : k, options, sides);
    if (problem.reflectors > 0 && below(3) == 0) problem.reflectors = 1 + below(k);
    return served(problem);
  }

  Problem any_problem(Operation operation, int k) {
    const Dtype dtype = any_dtype();
    return any_problem(operation, k, dtype, one_of(every_option(operation)));
  }

  Placement any_placement() {
    const std::vector orders{Order::rows, Order::columns, Order::rows, Order::columns,
                             Order::backwards};
    return {.input = one_of(orders),
            .output = orders[below(2)],
            .padding = one_of<int>({0, 0, 0, 1, 4}),
            .later_inputs = one_of(orders),
            .barely_aligned = below(4) == 0};
  }

  Cases random_cases(const Problem& problem, int count) {
    Cases cases;
    while (std::ssize(cases) < count) cases.push_back(random_case(problem, below(1000)));
    return cases;
  }

  static std::vector<Result> results_of(Problem problem, const Cases& cases,
                                        const Placement& placement = {}) {
    problem.batch = std::ssize(cases);
    return run_cases(plan_on(GetParam(), problem), cases, placement);
  }

  static void expect_solved(Problem problem, const Cases& cases, const Placement& placement = {}) {
    problem.batch = std::ssize(cases);
    SCOPED_TRACE(describe(problem) + "; " + describe(placement));
    const auto results = results_of(problem, cases, placement);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      SCOPED_TRACE(cases[k].name + ", at " + std::to_string(k));
      expect_direct_result(problem, cases[k], results[k]);
    }
  }

  void expect_hard_cases_solved(const Problem& problem, std::size_t count) {
    const Cases cases = some_of(count, hard_cases(problem));
    expect_solved(problem, cases, any_placement());
  }

  /// For each form of an operation: a random matrix and two hard ones.
  void expect_forms_solved(const std::vector<std::pair<Operation, Options>>& forms) {
    const int k = emulated() ? 9 : 13 + tuning().lanes / 4;
    for (const auto& [operation, options] : forms) {
      const int sides =
          GetParam().blocked && (operation == Operation::cho_solve || options.upper) ? 2 : 7;
      const bool wide = options.packed || options.permutation;
      const Problem problem = served(direct_problem(operation, any_dtype(), wide ? k : k + 5,
                                                    wide ? k + 2 : k, options, sides));
      Cases cases = some_of(emulated() && tuning().lanes > 16 ? 0 : 2, hard_cases(problem));
      cases.push_back(random_case(problem, 1));
      expect_solved(problem, cases, any_placement());
    }
  }

 private:
  static std::mt19937 seeded_by_name() {
    const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name() +
                             std::to_string(GTEST_FLAG_GET(random_seed));
    std::seed_seq seed(name.begin(), name.end());
    return std::mt19937(seed);
  }

  std::mt19937 generator_ = seeded_by_name();
};

}  // namespace shoal::test
