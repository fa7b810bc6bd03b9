// Members of different sizes that share a padded batch give what each gives alone.
#include <deque>

#include "core/views.hpp"
#include "group/group.hpp"
#include "support/functions.hpp"

namespace shoal::test {
namespace {

using enum Operation;

class Grouped : public Derived {
 protected:
  static Problem problem_of(Operation operation, Dtype dtype, const Options& options,
                            const std::vector<Matrix>& inputs) {
    const bool solves =
        inputs.size() > 1 && operation != generalized_eigh && operation != solve_discrete_lyapunov;
    Problem problem{operation,
                    dtype,
                    1,
                    inputs[0].rows,
                    inputs[0].cols,
                    options,
                    Backend::native,
                    solves ? inputs.back().cols : 0};
    if (operation == powmh) problem.power = -0.25;
    return problem;
  }

  /// Runs the cases as one group, of so many `batches`.
  static std::vector<Result> together(Operation operation, Dtype dtype, const Options& options,
                                      const std::vector<Case>& cases, std::size_t batches = 1) {
    const Device device = GetParam().device;
    std::deque<group::Member> members;
    std::deque<DeviceBatch> arrays;
    std::vector<const group::Member*> listed;
    std::vector<void*> inputs;
    std::vector<void*> outputs;
    for (const Case& each : cases) {
      const Problem problem = problem_of(operation, dtype, options, each.inputs);
      std::vector<Input> strides;
      for (const OperandShape& shape : input_shapes(problem)) {
        const Order order = inputs.size() % 3 == 0 ? Order::backwards : Order::columns;
        DeviceBatch& array = arrays.emplace_back(device, shape, 1, order, Placement{.padding = 1});
        array.write({each.inputs[strides.size()]});
        strides.push_back(as_input(array.view()));
        inputs.push_back(array.view().data);
      }
      listed.push_back(&members.emplace_back(problem, strides, true));
    }
    for (const group::Member& member : members) {
      for (const OperandShape& shape : member.outputs)
        outputs.push_back(
            arrays.emplace_back(device, shape, 1, Order::rows, Placement{}).view().data);
    }
    const group::Group all(listed, device, true);
    EXPECT_EQ(all.batches().size(), batches);
    DeviceBuffer workspace(device, all.workspace_bytes());
    workspace.upload(std::vector<unsigned char>(all.workspace_bytes(), 0xff).data());
    all.run({inputs, outputs}, {workspace.data(), all.workspace_bytes()}, nullptr);

    std::vector<Result> results(cases.size());
    std::size_t next = inputs.size();
    for (std::size_t k = 0; k < cases.size(); ++k) {
      while (results[k].outputs.size() + 1 < members[k].outputs.size())
        results[k].outputs.push_back(arrays[next++].read()[0]);
      results[k].info = static_cast<std::int32_t>(arrays[next++].read()[0](0, 0).real());
    }
    return results;
  }

  static void expect_as_alone(Operation operation, Dtype dtype, const Options& options,
                              const std::vector<Case>& cases, std::size_t batches = 1) {
    const std::vector<Result> results = together(operation, dtype, options, cases, batches);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      const Problem problem = problem_of(operation, dtype, options, cases[k].inputs);
      SCOPED_TRACE(describe(problem) + ", case " + std::to_string(k));
      const Result alone = run_cases(plan_for(problem, 1), {cases[k]})[0];
      EXPECT_EQ(results[k].info, alone.info);
      for (std::size_t i = 0; i < results[k].outputs.size(); ++i) {
        const Matrix& found = results[k].outputs[i];
        if (std::isfinite(norm(alone.outputs[i]))) {
          expect_near(found, alone.outputs[i], dtype, static_cast<double>(problem.rows));
        } else {
          EXPECT_FALSE(std::isfinite(norm(found)));
        }
      }
    }
  }

  /// Those of each list share a batch.
  static std::vector<std::vector<int>> orders(Dtype dtype) {
    if (slow()) return {{5, 7, 6}};
    std::vector<std::vector<int>> lists{{5, 8, 6}, {25, 32, 27}};
    if (dtype == Dtype::complex64) lists.push_back({49, 60, 51});
    if (dtype == Dtype::complex128 && !on_cpu()) lists.push_back({129, 140, 133});
    return lists;
  }

  /// Matrices whose values tie with the padding's, are zero, or are far from 1.
  static std::vector<Case> with_ties(int m, int n, Dtype dtype) {
    const Matrix a = random_matrix(m, n, dtype, 1);
    const int far = exponent_range(dtype) - 20;
    return {{"", {Matrix(m, n)}},
            {"", {tabulate(m, n, [](int i, int j) { return i == j ? 3 : 0; })}},
            {"", {tabulate(m, n, [](int i, int j) { return i == j ? i % 2 : 0; })}},
            {"", {tabulate(m, n, [](int, int) { return 1; })}},
            {"", {scaled(a, -far)}},
            {"", {scaled(a, far)}}};
  }
};

TEST_P(Grouped, QuickPaddingLeavesUniqueResultsAlone) {
  for (const Dtype dtype : dtypes()) {
    for (const std::vector<int>& sizes : orders(dtype)) {
      const int exponents[] = {0, 40 - exponent_range(dtype), exponent_range(dtype) - 40};
      const auto check = [&](Operation operation, const Options& options, const auto& make) {
        std::vector<Case> cases;
        for (const int n : sizes) {
          const bool is_scaled = operation != expm && operation != solve_discrete_lyapunov;
          const Matrix a = disk_matrix(n, dtype, 1, 2, 1);
          cases.push_back({"", make(scaled(a, is_scaled ? exponents[cases.size()] : 0))});
        }
        expect_as_alone(operation, dtype, options, cases);
      };
      const auto plain = [](const Matrix& a) { return std::vector{a}; };
      const auto upper = [](const Matrix& a) {
        return std::vector{only_triangle(hermitian(a), true)};
      };
      const auto system = [&](const Matrix& a) {
        return std::vector{a, random_matrix(a.rows, 5 + a.rows % 4, dtype, 2)};
      };
      for (const Operation operation :
           {lu_factor, ldl_factor, inv, slogdet, qr, hessenberg, expm, sqrtm, logm, polar})
        check(operation, {}, plain);
      for (const Operation operation : {cholesky, powmh}) check(operation, {.upper = true}, upper);
      check(logm, {.upper = true, .hermitian = true}, upper);
      check(eigh, {.vectors = false, .upper = true}, upper);
      check(svd, {.vectors = false}, plain);
      for (const Operation operation : {solve, cho_solve, solve_triangular})
        check(operation, {}, system);
      check(lu_solve, {}, [&](const Matrix& a) {
        const Matrix pivots = tabulate(a.rows, 1, [&](int i, int) { return i == 0 ? a.rows : 2; });
        return std::vector{a, pivots, system(a)[1]};
      });
      check(ldl_solve, {}, [&](const Matrix& a) {
        const int partner = a.rows == 6 ? 7 : 3;
        const auto pivot = [&](int i, int) { return i < 2 ? -partner : i + 1; };
        return std::vector{a, tabulate(a.rows, 1, pivot), system(a)[1]};
      });
      check(solve_discrete_lyapunov, {},
            [](const Matrix& a) { return std::vector{scaled(a, -2), a}; });
    }
  }
}

TEST_P(Grouped, QuickThePaddingsValuesAreSiftedOut) {
  for (const Dtype dtype : dtypes()) {
    for (const std::vector<int>& sizes : orders(dtype)) {
      const int n = sizes[0];
      for (const auto& [rows, cols] : {std::pair{n, n}, {n + 1, n}, {n, n + 1}}) {
        std::vector<Case> cases = with_ties(rows, cols, dtype);
        cases.push_back(
            {"", {random_matrix(sizes[1] - (cols - n), sizes[1] - (rows - n), dtype, 2)}});
        expect_as_alone(svd, dtype, {.vectors = false}, cases);
        const std::vector<Result> results = together(svd, dtype, {}, cases);
        for (std::size_t k = 0; k < cases.size(); ++k) {
          const std::vector<Matrix>& out = results[k].outputs;
          expect_near(out[0] * diagonal(out[1]) * out[2], cases[k].inputs[0], dtype);
          expect_near(adjoint(out[0]) * out[0], identity(out[1].rows), dtype);
          expect_near(out[2] * adjoint(out[2]), identity(out[1].rows), dtype);
        }
      }

      std::vector<Case> cases = with_ties(n, n, dtype);
      cases.push_back({"", {random_matrix(sizes[1], dtype, 2)}});
      for (const Operation operation : {eig, schur}) {
        const std::vector<Result> results = together(operation, dtype, {}, cases);
        for (std::size_t k = 0; k < cases.size(); ++k) {
          const Matrix& a = cases[k].inputs[0];
          const std::vector<Matrix>& out = results[k].outputs;
          const Matrix form = operation == eig ? diagonal(out[0]) : out[0];
          EXPECT_LE(norm(a * out[1] - out[1] * form), 30 * a.rows * epsilon(dtype) * norm(a));
          EXPECT_NEAR(frobenius_norm(out[1]), std::sqrt(a.rows), 0.01);
        }
      }
      for (Case& each : cases) each.inputs[0] = rounded(hermitian(each.inputs[0]), dtype);
      expect_as_alone(eigh, dtype, {.vectors = false}, cases);
      for (const Operation operation : {eigh, generalized_eigh}) {
        const std::vector<Result> results = together(operation, dtype, {}, cases);
        for (std::size_t k = 0; k < cases.size(); ++k) {
          const Matrix& a = cases[k].inputs[0];
          const Matrix b = operation == eigh ? identity(a.rows) : cases[k].inputs[1];
          const std::vector<Matrix>& out = results[k].outputs;
          expect_near(b * out[1] * diagonal(out[0]) * adjoint(b * out[1]), a, dtype);
          expect_near(adjoint(out[1]) * b * out[1], identity(a.rows), dtype);
          if (operation == eigh)
            cases[k].inputs.push_back(scaled(hermitian(disk_matrix(a.rows, dtype, 3, 3, 1)), 6));
        }
      }
    }
  }
}

TEST_P(Grouped, QuickAFailureStaysWithItsMember) {
  const Dtype dtype = Dtype::float64;
  Matrix spoiled = random_matrix(6, dtype, 1);
  spoiled(2, 1) = quiet_nan;
  const Matrix singular = tabulate(5, 5, [](int i, int j) { return i == j && i != 2 ? 2 : 0; });
  const Matrix good = hermitian(disk_matrix(8, dtype, 1, 3, 1));
  const std::vector<Case> cases{{"", {spoiled}}, {"", {singular}}, {"", {good}}};
  for (const Operation operation : {cholesky, inv, det, logm})
    expect_as_alone(operation, dtype, {}, cases);
  for (const Operation operation : {eigh, svd})
    expect_as_alone(operation, dtype, {}, {cases[0], cases[2]});
  const Matrix pivots = together(lu_factor, dtype, {}, cases)[0].outputs[1];
  for (const Number pivot : pivots.entries) EXPECT_LT(pivot.real(), spoiled.rows);
}

TEST_P(Grouped, QuickManyMembersShareAFewBatches) {
  const Dtype dtype = Dtype::complex64;
  std::vector<Case> cases(130);
  unsigned seed = 0;
  for (Case& each : cases) each.inputs = {random_matrix(2, dtype, ++seed)};
  for (const auto& [m, n] : {std::pair{0, 3}, {6, 3}, {8, 3}, {3, 5}, {3, 7}, {9, 9}})
    cases.push_back({"", {random_matrix(m, n, dtype, 1)}});
  expect_as_alone(qr, dtype, {}, cases, 5);
  // The columns that complete a factor are not unique, so no padding is safe.
  together(svd, dtype, {.full = true}, {cases.end() - 5, cases.end()}, 5);
}

INSTANTIATE_TEST_SUITE_P(, Grouped, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
