// The sparse products and conversions, by each of their kernels. Values are small integers, so that
// every sum is exact in any order, unless the order is what is tested.
#include <map>
#include <numeric>
#include <random>

#include "core/narrow.hpp"
#include "derived.hpp"
#include "shoal/threads.hpp"
#include "sparse/plan.hpp"

namespace shoal::test {
namespace {

using enum Operation;
using sparse::Tuning;

/// No matrix is small, and a few hundred entries have many tiles, passes, windows and segments.
constexpr Tuning finely{.small_bytes = 0,
                        .span = 40,
                        .long_tiles = 3,
                        .filling_tiles = 3,
                        .uncut_entries = -1,
                        .first_fan = 4,
                        .fan = 4,
                        .window = 16,
                        .segment = 150};

struct Triple {
  double row;
  double col;
  Number value;
};

/// In the order of its rows, with padding at the end.
struct Sparse {
  int rows = 0;
  int cols = 0;
  std::vector<Triple> entries;

  [[nodiscard]] bool holds(const Triple& entry) const {
    return entry.row >= 0 && entry.row < rows && entry.col >= 0 && entry.col < cols;
  }

  [[nodiscard]] Matrix dense() const {
    Matrix a(rows, cols);
    for (const Triple& entry : entries) {
      if (holds(entry)) a(static_cast<int>(entry.row), static_cast<int>(entry.col)) += entry.value;
    }
    return a;
  }

  template <class Field>
  [[nodiscard]] Matrix listed(Field Triple::* field) const {
    return tabulate(static_cast<int>(entries.size()), 1,
                    [&](int p, int) { return entries[p].*field; });
  }

  [[nodiscard]] std::vector<Matrix> coo() const {
    return {listed(&Triple::value), listed(&Triple::row), listed(&Triple::col)};
  }

  [[nodiscard]] std::vector<Matrix> csr() const {
    return {listed(&Triple::value), listed(&Triple::col), tabulate(rows + 1, 1, [&](int i, int) {
              const auto is_before = [&](const Triple& t) { return t.row >= 0 && t.row < i; };
              return static_cast<double>(std::ranges::count_if(entries, is_before));
            })};
  }

  /// Padding comes last.
  [[nodiscard]] double key(const Triple& t) const { return t.row < 0 ? rows : t.row; }

  /// Stably.
  void sort_by_rows() {
    std::multimap<double, Triple> sorted;
    for (const Triple& t : entries) sorted.emplace(key(t), t);
    std::ranges::transform(sorted, entries.begin(), [](const auto& pair) { return pair.second; });
  }

  [[nodiscard]] Sparse shuffled() const {
    Sparse copy = *this;
    std::ranges::shuffle(copy.entries, std::mt19937(entries.size()));
    return copy;
  }
};

Number small_integer(std::mt19937& random, Dtype dtype) {
  std::uniform_int_distribution<> pick(-3, 3);
  const double re = pick(random);
  return {re, is_complex(dtype) ? pick(random) : 0.0};
}

Matrix small_integers(int rows, int cols, Dtype dtype) {
  std::mt19937 random(rows + cols);
  return tabulate(rows, cols, [&](int, int) { return small_integer(random, dtype); });
}

/// Rows of even lengths; one row with most entries among empty ones; a few long rows among short
/// ones. Columns repeat, and some are out of range, with a value that must not be used.
std::vector<Sparse> patterns(int rows, int cols, int count, Dtype dtype) {
  std::mt19937 random(count);
  const auto below = [&](int end) { return static_cast<int>(random() % std::max(end, 1)); };
  std::vector<Sparse> all(3, {rows, cols, {}});
  for (int p = 0; p < count; ++p) {
    const int choices[] = {p % std::max(rows, 1), p % 9 == 0 ? rows - 1 : rows / 2,
                           below(2) == 0 ? below(rows) : below(4) * rows / 7};
    for (int k = 0; k < 3; ++k) {
      Triple entry{choices[k] < 0 ? 0.0 : choices[k], 1.0 * below(cols),
                   small_integer(random, dtype)};
      if (p % 23 == 5) entry = {entry.row, p % 2 == 0 ? -1.0 : cols, quiet_nan};
      if (p % 61 == 7) entry = {k == 0 ? rows : -0x1p31, 0, quiet_nan};
      all[k].entries.push_back(entry);
    }
  }
  for (Sparse& a : all) a.sort_by_rows();
  return all;
}

Matrix stored(Matrix a, Dtype dtype) {
  if (!is_narrow(dtype)) return a;
  for (Number& entry : a.entries)
    entry = NarrowFormat(dtype).rounded(static_cast<float>(entry.real()));
  return a;
}

void expect_equal(const Matrix& got, const Matrix& expected) {
  ASSERT_EQ(got.entries.size(), expected.entries.size());
  for (std::size_t k = 0; k < got.entries.size(); ++k) {
    if (std::isnan(got.entries[k].real()) && std::isnan(expected.entries[k].real())) continue;
    ASSERT_EQ(got.entries[k], expected.entries[k]) << "at " << k;
  }
}

struct Types {
  Dtype values;
  Dtype indices;
};

class SparseRoute : public Derived {
 protected:
  static std::vector<Types> types() {
    using enum Dtype;
    if (slow()) return {{float32, int32}, {complex128, int64}, {bfloat16, int32}};
    std::vector<Types> all;
    for (const Dtype values : {float32, float64, complex64, complex128, float16, float8_e5m2}) {
      all.insert(all.end(), {{values, int32}, {values, int64}});
    }
    return all;
  }

  static Plan plan_of(Operation operation, const Sparse& a, std::size_t batch, Types types,
                      const Tuning& tuning, int sides = 0, const Options& options = {}) {
    Problem problem{operation, types.values, static_cast<std::int64_t>(batch),
                    a.rows,    a.cols,       options};
    problem.right_hand_sides = sides;
    problem.entries = std::ssize(a.entries);
    problem.index_dtype = types.indices;
    return sparse::plan_tuned(problem, GetParam().device, tuning);
  }

  static std::vector<Case> products(Operation operation, const std::vector<Sparse>& matrices,
                                    const Matrix& x) {
    std::vector<Case> cases;
    for (const Sparse& a : matrices) {
      cases.push_back({"", operation == csr_matmul ? a.csr() : a.coo()});
      cases.back().inputs.push_back(x);
    }
    return cases;
  }

  static void check_product(Operation operation, std::vector<Sparse> matrices, Types types,
                            int sides, const Options& options, const Tuning& tuning,
                            const std::string& kernel) {
    if (operation == coo_matmul) matrices.push_back(matrices.back().shuffled());
    const Sparse& first = matrices[0];
    const Matrix x =
        small_integers(options.transpose ? first.rows : first.cols, sides, types.values);
    const Plan plan = plan_of(operation, first, matrices.size(), types, tuning, sides, options);
    std::size_t k = 0;
    expect_all(plan, products(operation, matrices, x), on_cpu() ? "" : kernel,
               [&](const std::vector<Matrix>&, const Result& result) {
                 const Matrix a = matrices[k++].dense();
                 const Matrix y = (options.transpose ? transposed(a) : a) * x;
                 expect_equal(result.outputs[0], stored(y, types.values));
               });
  }
};

TEST_P(SparseRoute, QuickMultipliesByRows) {
  for (const Types each : types()) {
    const std::vector<Sparse> matrices = patterns(70, 50, 330, each.values);
    for (const int sides : {1, 3, 8}) {
      check_product(csr_matmul, matrices, each, sides, {}, {}, "whole rows");
      check_product(csr_matmul, matrices, each, sides, {}, finely, "merge path");
    }
    // Tiles that come on chip in several turns.
    for (const int sides : {1, 20}) {
      check_product(csr_matmul, patterns(40, 50, 1300, each.values), each, sides, {},
                    {.small_bytes = 0, .long_tiles = 3, .filling_tiles = 1, .uncut_entries = -1},
                    "merge path");
    }
    check_product(csr_matmul, patterns(9, 5, 150, each.values), each, 133, {}, finely,
                  "merge path");
  }
}

TEST_P(SparseRoute, QuickMultipliesInAnyOrder) {
  for (const Types each : types()) {
    const std::vector<Sparse> matrices = patterns(30, 21, 150, each.values);
    const int sides = each.values == Dtype::float32 ? 1 : 5;
    const auto check = [&](Operation operation, const Options& options, const char* large) {
      check_product(operation, matrices, each, sides, options, {}, "sorted on chip");
      check_product(operation, matrices, each, sides, options, finely, large);
    };
    check(coo_matmul, {}, "merge path if sorted, else atomics");
    check(coo_matmul, {.transpose = true, .deterministic = true}, "stable sort, merge path");
    check(csr_matmul, {.transpose = true}, "atomics");
    check(csr_matmul, {.transpose = true, .deterministic = true}, "stable sort, merge path");
  }
}

TEST_P(SparseRoute, MultipliesLargeMatricesAndWideOperands) {
  if (slow()) GTEST_SKIP() << "too large for the sanitizers";
  for (const Types each : {Types{Dtype::float32, Dtype::int32}, {Dtype::complex64, Dtype::int64}}) {
    const std::vector<Sparse> matrices = patterns(300, 70, 80'000, each.values);
    for (const int sides : {1, 32, 70}) {
      check_product(csr_matmul, matrices, each, sides, {}, {}, "merge path");
      check_product(csr_matmul, patterns(2000, 70, 40'000, each.values), each, sides, {}, {},
                    "whole rows");
      check_product(coo_matmul, matrices, each, sides, {}, {}, "else atomics");
      check_product(csr_matmul, matrices, each, sides, {.transpose = true, .deterministic = true},
                    {}, "stable sort");
    }
  }
}

TEST_P(SparseRoute, MultipliesEmptyMatrices) {
  const Types each{Dtype::float32, Dtype::int32};
  for (const auto& [rows, cols, count] : {std::array{5, 4, 0}, {5, 0, 3}, {1, 1, 1}, {0, 4, 3}}) {
    for (const Operation operation : {csr_matmul, coo_matmul}) {
      for (const Options& options :
           {Options{}, {.transpose = true}, {.transpose = true, .deterministic = true}}) {
        const std::vector<Sparse> matrices = patterns(rows, cols, count, each.values);
        if ((options.transpose ? cols : rows) == 0) continue;
        check_product(operation, matrices, each, 2, options, {}, "");
        check_product(operation, matrices, each, 2, options, finely, "");
      }
    }
  }
}

TEST_P(SparseRoute, RepeatsItsBitsWithoutAtomics) {
  const Types each{Dtype::complex64, Dtype::int32};
  std::vector<Sparse> matrices = patterns(20, 20, 130, each.values);
  for (Sparse& a : matrices) {
    for (Triple& entry : a.entries) entry.value = Number{std::complex<float>(entry.value / 7.0)};
  }
  const Matrix x = random_matrix(20, 4, each.values, 1);
  for (const Tuning& tuning : {Tuning{}, finely}) {
    for (const Operation operation : {csr_matmul, coo_matmul}) {
      for (const Options& options : {Options{}, {.transpose = true, .deterministic = true}}) {
        expect_repeatable(plan_of(operation, matrices[0], 3, each, tuning, 4, options),
                          products(operation, matrices, x));
      }
    }
  }
}

TEST_P(SparseRoute, MultipliesEveryNumberOfColumnsOnACpu) {
  if (!on_cpu()) GTEST_SKIP() << "a GPU has no such blocks";
  for (const Types each : types()) {
    // The longest row of the second matrix is a long sum.
    const std::vector<Sparse> matrices = patterns(13, 11, 330, each.values);
    for (const int sides : {1, 2, 5, 6, 7, 8, 19, 32, 51}) {
      check_product(csr_matmul, matrices, each, sides, {}, finely, "");
      check_product(csr_matmul, matrices, each, sides, {.transpose = true}, finely, "");
      check_product(coo_matmul, matrices, each, sides, {}, finely, "");
    }
  }
}

TEST_P(SparseRoute, ANanStaysInItsRow) {
  constexpr int rows = 20;
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  // Each odd row has a NaN and meets one in x. The even ones have every length.
  Sparse a{rows, 2, {}};
  for (int row = 0; row < rows; row += 2) {
    a.entries.insert(a.entries.end(), row / 2, {static_cast<double>(row), 0, 3});
    a.entries.push_back({row + 1.0, 1, nan});
  }
  const Matrix x = tabulate(2, 1, [](int row, int) { return row == 0 ? 1 : nan; });
  for (const Dtype dtype : all_dtypes) {
    const Plan plan = plan_of(csr_matmul, a, 1, {dtype, Dtype::int32}, finely, 1);
    const Matrix y = run_cases(plan, products(csr_matmul, {a}, x))[0].outputs[0];
    for (int row = 0; row < rows; row += 2) {
      EXPECT_EQ(y(row, 0), 1.5 * row);
      EXPECT_TRUE(std::isnan(y(row + 1, 0).real()));
    }
  }
}

TEST_P(SparseRoute, ALongRowLosesNoSmallTermsOnACpu) {
  if (!on_cpu()) GTEST_SKIP() << "a GPU's tiles end elsewhere";
  Sparse a{1, 1, std::vector<Triple>(1280, {0, 0, 1})};
  a.entries[0].value = 0x1p24;
  for (int p = 1; p < 256; ++p) a.entries[p].value = 0;
  for (const Operation operation : {csr_matmul, coo_matmul}) {
    const Plan plan = plan_of(operation, a, 1, {Dtype::float32, Dtype::int32}, finely, 8);
    const Matrix ones = tabulate(1, 8, [](int, int) { return 1; });
    EXPECT_EQ(run_cases(plan, products(operation, {a}, ones))[0].outputs[0](0, 7), 0x1p24 + 1024);
  }
}

TEST_P(SparseRoute, ThreadsThatShareAMatrixChangeNoBit) {
  if (!on_cpu()) GTEST_SKIP() << "a GPU has no such threads";
  const Types each{Dtype::float32, Dtype::int32};
  Sparse a = patterns(41, 41, 5000, each.values)[2];
  for (Triple& entry : a.entries) entry.value = static_cast<float>(entry.value.real() / 7);
  const Matrix x = random_matrix(41, 40, each.values, 1);
  const int before = cpu_threads();
  for (const Operation operation : {csr_matmul, coo_matmul}) {
    const Plan plan = plan_of(operation, a, 1, each, finely, x.cols, {.transpose = true});
    EXPECT_EQ(plan.kernel, "scattered in order");
    const auto with_threads = [&](int count) {
      set_cpu_threads(count);
      return run_cases(plan, products(operation, {a}, x))[0];
    };
    EXPECT_TRUE(same_bits(with_threads(1), with_threads(3)));
  }
  set_cpu_threads(before);
}

TEST_P(SparseRoute, QuickStaysInBoundsWhateverTheIndices) {
  const Sparse a = patterns(40, 30, 120, Dtype::float32)[0];
  for (const Dtype indices : {Dtype::int32, Dtype::int64}) {
    const Types each{Dtype::float32, indices};
    const double far = indices == Dtype::int32 ? 0x1p31 : 0x1p63;
    const double wild[] = {-far, far - far / 0x1p31, -1, 121};
    std::mt19937 random(size_of(indices));
    for (const Tuning& tuning : {Tuning{}, finely}) {
      const auto check = [&](Operation operation, int sides, const Options& options) {
        const Plan plan = plan_of(operation, a, 2, each, tuning, sides, options);
        std::vector<Case> cases(2);
        for (const OperandShape& shape : input_shapes(plan.problem)) {
          for (Case& one : cases) {
            one.inputs.push_back(
                tabulate(static_cast<int>(shape.rows), static_cast<int>(shape.cols), [&](int, int) {
                  if (!is_integer(shape.dtype)) return 1.0;
                  return random() % 4 == 0 ? wild[random() % 4]
                                           : static_cast<double>(random() % 120);
                }));
          }
        }
        // A stray read would meet a NaN, a stray write the padding, and either a sanitizer.
        for (const Result& result : run_cases(plan, cases, {.padding = 1})) {
          EXPECT_FALSE(has_nan(result.outputs[0])) << name(operation) << " by " << plan.kernel;
        }
      };
      for (const Operation operation : {csr_matmul, coo_matmul}) {
        check(operation, 2, {});
        check(operation, 1, {.transpose = true});
        check(operation, 1, {.transpose = true, .deterministic = true});
      }
      for (const Operation operation : {csr_todense, coo_todense, csr_tocoo, coo_tocsr}) {
        check(operation, 0, {});
      }
    }
  }
}

TEST_P(SparseRoute, QuickConvertsBetweenFormsAndToDense) {
  for (const Types each : types()) {
    const Sparse a = patterns(9, 37, 150, each.values)[2];
    const Sparse mixed = a.shuffled();
    Sparse ordered = mixed;
    ordered.sort_by_rows();
    for (const Tuning& tuning : {Tuning{}, finely}) {
      const auto convert = [&](Operation operation, const std::vector<Case>& cases) {
        return run_cases(plan_of(operation, a, cases.size(), each, tuning), cases, {.padding = 1});
      };
      const std::vector<Case> coordinates{{"", mixed.coo()}, {"", ordered.coo()}};
      for (const Result& result : convert(coo_tocsr, coordinates)) {
        for (int k = 0; k < 3; ++k) expect_equal(result.outputs[k], ordered.csr()[k]);
      }
      const Matrix dense = stored(a.dense(), each.values);
      for (const Result& result : convert(coo_todense, coordinates))
        expect_equal(result.outputs[0], dense);
      expect_equal(convert(csr_todense, {{"", a.csr()}})[0].outputs[0], dense);
      expect_equal(convert(csr_tocoo, {{"", {a.csr()[2]}}})[0].outputs[0],
                   tabulate(150, 1, [&](int p, int) { return a.key(a.entries[p]); }));
    }
  }
}

TEST_P(SparseRoute, QuickListsTheNonzerosOfDenseMatricesCutOffOrPadded) {
  for (const Types each : types()) {
    for (const auto& [rows, cols] : {std::pair{13, 41}, {120, 3}, {4, 0}}) {
      Matrix dense = small_integers(rows, cols, each.values);
      Sparse all{rows, cols, {}};
      for (int k = 0; k < rows * cols; ++k) {
        Number& entry = dense.entries[k];
        if (k % 5 < 2 || k / cols == 2) entry = -0.0;
        if (k == 7) entry = quiet_nan;
        if (entry != 0.0)
          all.entries.push_back({std::floor(1.0 * k / cols), 1.0 * (k % cols), entry});
      }
      const std::size_t count = all.entries.size();
      for (const auto& [room, tuning] :
           {std::pair{count / 2, finely}, {count + 9, {}}, {count + 9, finely}}) {
        for (const Operation operation : {csr_fromdense, coo_fromdense}) {
          Sparse kept = all;
          kept.entries.resize(room, {1.0 * rows, operation == coo_fromdense ? cols : 0.0, 0});
          const std::vector<Matrix> expected = operation == coo_fromdense ? kept.coo() : kept.csr();
          const Result got = run_on(plan_of(operation, kept, 2, each, tuning), {dense, dense})[1];
          for (int k = 0; k < 3; ++k) expect_equal(got.outputs[k], expected[k]);
          EXPECT_EQ(got.outputs[3](0, 0).real(), count);
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, SparseRoute, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
