// What `plan` and `run` promise before any kernel starts.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "api/registry.hpp"
#include "linalg/vendor/crossovers.hpp"
#include "shoal/routes.hpp"
#include "shoal/shoal.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

template <class Call>
void expect_error(Status status, const std::string& message, const Call& call) {
  try {
    call();
    ADD_FAILURE() << "no error: " << message;
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status);
    EXPECT_EQ(error.what(), message);
  }
}

void expect_refused(const Problem& problem, const std::string& message) {
  expect_error(Status::invalid_argument, message, [&] { plan(problem, {}); });
}

TEST(Plan, NamesTheOperationAndWhatIsWrong) {
  expect_refused({.rows = 2, .cols = 3}, "eig: expected a square matrix, got 2x3");
  expect_refused({.operation = Operation::schur, .rows = 65537, .cols = 65537},
                 "schur: expected a shorter side of at most 65536, got 65537x65537");
  expect_refused({.batch = -1, .rows = 2, .cols = 2},
                 "eig: expected sizes that are not negative, got -1 of 2x2");
  expect_refused({.batch = std::int64_t{1} << 60, .rows = 2, .cols = 2},
                 "eig: expected at most 2^54 entries, got 1152921504606846976 of 2x2");
  expect_refused({.rows = 2, .cols = 2, .options = {.packed = true}},
                 "eig: the option `packed` is for hessenberg, qr only");
  expect_refused({.operation = Operation::schur, .rows = 2, .cols = 2, .options = {.left = true}},
                 "schur: the option `left` is for eig, polar only");
}

TEST(Plan, ChecksTheOperandsAndOptionsOfSolves) {
  using enum Operation;
  expect_refused({.operation = solve, .rows = 2, .cols = 3},
                 "solve: expected a square matrix, got 2x3");
  expect_refused({.operation = solve, .rows = 2, .cols = 2, .right_hand_sides = -1},
                 "solve: expected 0 to 1073741824 right-hand sides, got -1");
  expect_refused(
      {.operation = solve, .batch = 1 << 30, .rows = 2, .cols = 2, .right_hand_sides = 1 << 30},
      "solve: expected at most 2^54 entries, got 1073741824 of 2x1073741824");
  expect_refused({.operation = qr, .rows = (1 << 30) + 1, .cols = 1},
                 "qr: expected a longer side of at most 1073741824, got 1073741825x1");
  expect_refused({.operation = householder_product, .rows = 2, .cols = 3},
                 "householder_product: expected no more columns than rows, got 2x3");
  expect_refused({.operation = apply_q, .rows = 5, .cols = 3, .reflectors = 4},
                 "apply_q: expected 0 to 3 entries in tau, got 4");
  expect_refused({.operation = qr, .options = {.pinned = true}},
                 "qr: expected pivoting with pinned columns, got none");
  expect_refused({.operation = cho_solve, .options = {.transpose = true}},
                 "cho_solve: the option `transpose` is for apply_q, lu_solve, solve_triangular, "
                 "csr_matmul, coo_matmul, expm_frechet, expmh_frechet, logmh_frechet, "
                 "powmh_frechet, funmh_frechet, solve_commutator only");
  expect_refused({.operation = qr, .rtol = 0.5},
                 "qr: the option `rtol` is for lstsq, pinv, qr_lstsq only");
  expect_refused({.operation = pinv, .rtol = -1},
                 "pinv: expected an rtol that is not negative, got -1.000000");
  expect_refused({.operation = det, .dtype = Dtype::int32},
                 "det: expected a floating-point dtype of at least 32 bits, got int32");
  expect_refused({.operation = pivots_to_permutation},
                 "pivots_to_permutation: expected int32, got float64");
  expect_refused({pivots_to_permutation, Dtype::int32, 1, 2, 3},
                 "pivots_to_permutation: expected at most 2 pivots, got 3");
}

TEST(Plan, SaysWhyARouteOrDeviceCannotServe) {
  expect_error(
      Status::unavailable, "cholesky_update: there is no LAPACK route; use backend auto or native",
      [] { plan({.operation = Operation::cholesky_update, .backend = Backend::vendor}, {}); });
  for (const Operation operation : {Operation::schur, Operation::qr, Operation::lstsq}) {
    expect_error(
        Status::unavailable,
        std::string(name(operation)) +
            ": the MAGMA route has only eig and qr with pivoting; use backend auto or native",
        [&] { plan({operation, Dtype::float64, 1, 2, 2, {}, Backend::magma}, {}); });
  }
  expect_error(Status::unavailable, "this build of shoal has no cuda back end",
               [] { plan({.rows = 2, .cols = 2}, {Platform::cuda, 0}); });
  expect_error(Status::unavailable, "there is no device cpu:1 (found 1)",
               [] { plan({.rows = 2, .cols = 2}, {Platform::cpu, 1}); });
}

TEST(Plan, NeedsNoWorkspaceUpTo48KbAndAtMostFourTimesTheOperandsAbove) {
  for (const Dtype dtype : all_dtypes) {
    for (const Operation operation : {Operation::eig, Operation::schur, Operation::hessenberg}) {
      for (const std::int64_t n : {1, 55, 56, 78, 79, 110, 111, 1000, 65536}) {
        for (const bool vectors : {false, true}) {
          const Options options{.vectors = vectors, .left = vectors && operation == Operation::eig};
          const Problem problem{operation, dtype, 7, n, n, options, Backend::native};
          const std::size_t bytes = native_workspace_per_matrix(problem);
          const std::size_t input = n * n * size_of(dtype);
          EXPECT_LE(bytes, input <= std::size_t{48} * 1024 ? 0 : 4 * input);
          EXPECT_EQ(plan(problem, {}).workspace_bytes, 7 * bytes);
        }
      }
    }
  }
}

constexpr vendor::Crossovers crossovers[] = {
    {vendor::Work::svd, Dtype::float64, 1, {100, 300, 1000}},
    {vendor::Work::svd, Dtype::float64, 4, {2000}},
    {vendor::Work::svd, Dtype::float64, 16, {}},
    {vendor::Work::qr, Dtype::float64, 1, {200}},
    {vendor::Work::thin_qr, Dtype::float64, 1, {5000}},
};

bool wins(const auto& work, std::int64_t batch, std::int64_t rows, std::int64_t cols,
          Dtype dtype = Dtype::float64) {
  return vendor::wins({.dtype = dtype, .batch = batch, .rows = rows, .cols = cols}, work,
                      crossovers);
}

TEST(Auto, ReadsTheRowForTheBatchAndCountsItsCrossovers) {
  using enum vendor::Work;
  for (const int n : {128, 129, 299, 300, 999, 1000, 1999, 2000}) {
    EXPECT_EQ(wins(svd, 3, n, n), (n > 128 && n < 300) || n >= 1000) << n;
    EXPECT_EQ(wins(svd, 4, n, n), n >= 2000) << n;
    EXPECT_FALSE(wins(svd, 16, n, n));
    EXPECT_FALSE(wins(svd, 1, n, n, Dtype::float32));
  }
}

TEST(Auto, WeighsShapes) {
  using enum vendor::Work;
  EXPECT_FALSE(wins(svd, 1, 500, 2000));
  EXPECT_TRUE(wins(svd, 1, 500, 4000));  // the work of 1000x1000
  const auto qr_wins = [](std::int64_t rows, std::int64_t cols) {
    return wins(vendor::PanelWork{qr, thin_qr, rows}, 1, rows, cols);
  };
  EXPECT_TRUE(qr_wins(5000, 8));
  EXPECT_FALSE(qr_wins(4999, 8));
  EXPECT_FALSE(qr_wins(8, 5000));
  EXPECT_TRUE(qr_wins(500, 500));
}

TEST(Auto, GivesAFewMatricesWithLongPanelsToTheVendor) {
  using enum Operation;
  const auto goes_to_vendor = [](Operation operation, std::int64_t batch, std::int64_t rows,
                                 Dtype dtype = Dtype::float64) {
    return preferred_route({operation, dtype, batch, rows, 700}, Platform::cuda) == Backend::vendor;
  };
  for (const Operation operation : {lu_factor, qr}) {
    EXPECT_TRUE(goes_to_vendor(operation, 1, 5600));
    EXPECT_TRUE(goes_to_vendor(operation, 4, 5600));
    EXPECT_FALSE(goes_to_vendor(operation, 1, 4096));
    EXPECT_FALSE(goes_to_vendor(operation, 128, 5600));
  }
  EXPECT_FALSE(goes_to_vendor(qr, 1, 20000));
  // A few long columns are enough where each costs much.
  EXPECT_TRUE(goes_to_vendor(lu_factor, 1, 4200, Dtype::complex128));
  EXPECT_FALSE(goes_to_vendor(lu_factor, 1, 4200, Dtype::float32));
  EXPECT_TRUE(goes_to_vendor(lu_factor, 1, 4300));
  EXPECT_FALSE(goes_to_vendor(lu_factor, 4, 4300));
  EXPECT_FALSE(goes_to_vendor(qr, 1, 4300));
  EXPECT_TRUE(goes_to_vendor(lu_factor, 1, 4000, Dtype::complex128));
  // A larger batch needs more of them, and then longer ones.
  EXPECT_TRUE(goes_to_vendor(lu_factor, 4, 4500));
  EXPECT_FALSE(goes_to_vendor(lu_factor, 6, 4500));
  EXPECT_TRUE(goes_to_vendor(lu_factor, 6, 5600));
  EXPECT_FALSE(goes_to_vendor(lu_factor, 8, 5600));
  EXPECT_TRUE(goes_to_vendor(lu_factor, 8, 8000));
}

TEST(Auto, WeighsOptionsRightHandSidesAndStages) {
  using enum Operation;
  const auto goes_to_vendor = [](Operation operation, const Options& options = {},
                                 std::int64_t sides = 0) {
    const Problem large{operation, Dtype::float32,     1,    8192, 8192,
                        options,   Backend::automatic, sides};
    return preferred_route(large, Platform::cuda) == Backend::vendor;
  };
  EXPECT_TRUE(goes_to_vendor(qr));
  EXPECT_FALSE(goes_to_vendor(qr, {.pivoting = true}));
  EXPECT_FALSE(goes_to_vendor(eig, {.left = true}));
  EXPECT_FALSE(goes_to_vendor(schur));
  EXPECT_FALSE(goes_to_vendor(cho_solve, {}, 1));
  EXPECT_TRUE(goes_to_vendor(solve, {}, 100));
  EXPECT_TRUE(goes_to_vendor(generalized_eigh));
}

TEST(Auto, LeavesSmallMatricesAndAmdToTheNativeRoute) {
  for (const Operation operation : all_operations()) {
    if (spec_of(operation).vendor.is_faster == nullptr) continue;
    for (const Dtype dtype : all_dtypes) {
      for (const int n : {1, 16, 128}) {
        EXPECT_EQ(preferred_route({operation, dtype, 1, n, n}, Platform::cuda), Backend::native);
      }
      EXPECT_EQ(preferred_route({operation, dtype, 1, 4096, 4096}, Platform::hip), Backend::native);
    }
  }
  const Problem large{Operation::cholesky, Dtype::float32, 1, 8192, 8192};
  EXPECT_EQ(preferred_route(large, Platform::cuda), Backend::vendor);
  EXPECT_EQ(preferred_route(large, Platform::cpu), Backend::vendor);
}

TEST(Run, RefusesBuffersThatDoNotMatchThePlan) {
  constexpr int n = 100;
  const Plan schur =
      plan({Operation::schur, Dtype::float64, 1, n, n, {.vectors = false}, Backend::native}, {});
  const DeviceBuffer a({}, sizeof(double) * n * n);
  const DeviceBuffer t({}, a.size());
  const DeviceBuffer scratch({}, schur.workspace_bytes);
  const Input input = Input::row_major(a.data(), n, n);
  const Output output = Output::row_major(t.data(), n, n);
  const auto expect = [&](const std::string& message, std::span<const Output> outputs,
                          std::size_t bytes) {
    expect_error(Status::invalid_argument, "schur: expected " + message,
                 [&] { run(schur, {{&input, 1}, outputs}, {scratch.data(), bytes}); });
  };

  expect("1 output, got 0", {}, scratch.size());
  expect("a workspace of " + std::to_string(scratch.size()) + " bytes, got 16", {&output, 1}, 16);
  const Output overlapping{t.data(), 0, 1, 1};
  expect("t with contiguous rows or columns that do not overlap, got strides 0, 1, 1",
         {&overlapping, 1}, scratch.size());
  const Output missing = Output::row_major(nullptr, n, n);
  expect("t aligned to 8 bytes, got a null pointer", {&missing, 1}, scratch.size());
}

TEST(Run, ChecksEachOfSeveralInputs) {
  const Plan solve =
      plan({.operation = Operation::lu_solve, .rows = 1, .cols = 1, .right_hand_sides = 1}, {});
  const double number = 1;
  const std::int32_t pivots[2] = {};
  double x = 0;
  const Input one = Input::row_major(&number, 1, 1);
  const Output output = Output::row_major(&x, 1, 1);
  const auto expect = [&](const std::string& message, const std::vector<Input>& inputs) {
    expect_error(Status::invalid_argument, "lu_solve: expected " + message,
                 [&] { run(solve, {inputs, {&output, 1}}, {}); });
  };

  expect("3 inputs, got 2", {one, one});
  expect("b aligned to 8 bytes, got a null pointer", {one, {pivots}, {}});
  expect("pivots aligned to 4 bytes, got a pointer that is not",
         {one, {reinterpret_cast<const char*>(pivots) + 2}, one});
}

}  // namespace
}  // namespace shoal::test
