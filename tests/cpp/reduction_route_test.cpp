// The blocked reductions and the blocked pivoted QR, with narrow panels and small tiles.
#include "derived.hpp"
#include "linalg/blocked/moves.hpp"
#include "linalg/qr/blocked_pivoted.hpp"
#include "linalg/qr/resident_pivoted.hpp"
#include "linalg/reduction/panel.hpp"
#include "linalg/reduction/reduction.hpp"
#include "linalg/reduction/residence.hpp"
#include "linalg/reduction/tiled.hpp"
#include "linalg/reduction/tiled_job.hpp"
#include "support/direct.hpp"

namespace shoal::test {
namespace {

using blocked::Matrices;
using reduction::Form;

constexpr blocked::Tuning tuning{.panel = 5,
                                 .triangle = 16,
                                 .reflectors = 16,
                                 .uses_blas = false,
                                 .strip_rows = 0,
                                 .pivoting_turns = 0,
                                 .tiled_order = 0,
                                 .held_units = 5};

/// Matrices on the device, for steps that are no operation. Their columns are aligned, with NaN
/// between them.
class Bench {
 public:
  /// So many processors decide the number of tiles.
  Bench(Device device, std::size_t batch, int processors)
      : schedule{device, device_properties(device), static_cast<std::int64_t>(batch), tuning} {
    schedule.properties.processors = processors;
  }

  Matrices add(Dtype dtype, int rows, int cols, const std::vector<Matrix>& entries = {}) {
    batches_.emplace_back(schedule.device, OperandShape{"", dtype, 2, rows, cols}, schedule.batch,
                          Order::columns, Placement{.padding = 4 - rows % 4});
    if (!entries.empty()) batches_.back().write(entries);
    return blocked::matrices_of(batches_.back().view(), dtype, rows, cols);
  }

  blocked::Scratch scratch(std::size_t bytes) {
    const std::vector<unsigned char> nans(bytes * schedule.batch, 0xff);
    DeviceBuffer& buffer = buffers_.emplace_back(schedule.device, nans.size());
    buffer.upload(nans.data());
    return {{buffer.data(), buffer.size()}, schedule.batch};
  }

  /// For each matrix, all that was added.
  [[nodiscard]] std::vector<Result> read() const {
    std::vector<Result> results(schedule.batch);
    for (const DeviceBatch& batch : batches_) {
      const std::vector<Matrix> matrices = batch.read();
      for (std::size_t k = 0; k < results.size(); ++k) results[k].outputs.push_back(matrices[k]);
    }
    return results;
  }

  blocked::Schedule schedule;

 private:
  std::vector<DeviceBatch> batches_;
  std::vector<DeviceBuffer> buffers_;
};

/// A shape, and the processors for each matrix.
struct Size {
  int rows;
  int cols;
  int processors;
};

class Reduction : public Derived {
 protected:
  /// The larger ones have several tiles each way, or several bands and strips in one.
  static std::vector<Size> sizes(Dtype dtype, int extra_rows) {
    const int band = reduction::Bands::bytes / static_cast<int>(size_of(dtype));
    const int n = band <= 64 ? band + 3 : 10;
    if (emulated()) return {{n + extra_rows, n, 1}};
    return {{1, 1, 1},
            {2, 2, 1},
            {3 + extra_rows, 3, 1},
            {26, 26, 1},
            {band + 11 + extra_rows, band + 11, 9},
            {band + 6 + 8 * extra_rows, band + 6, 0}};
  }

  /// The emulated lanes take the type with the shortest bands, or the one with the longest packets.
  static std::vector<Dtype> types() {
    if (!emulated()) return {dtypes().begin(), dtypes().end()};
    return {warp_width(GetParam()) == 32 ? Dtype::complex128 : Dtype::float32};
  }

  /// Those with a moderate peak, and one with subnormal columns beside it.
  static std::vector<Matrix> inputs_of(Form form, Dtype dtype, const Size& size) {
    const bool is_hermitian = form == Form::tridiagonal;
    const Matrix random = random_matrix(size.rows, size.cols, dtype, 1);
    std::vector inputs{is_hermitian ? hermitian(random) : random};
    if (emulated()) return inputs;
    inputs.push_back(
        rounded(tabulate(size.rows, size.cols,
                         [&](int i, int j) {
                           return inputs[0](i, j) *
                                  (i == j ? 1 : std::ldexp(1.0, -exponent_range(dtype) - 15));
                         }),
                dtype));
    if (size.rows > 30) return inputs;
    for (const auto& [name, a] : hard_spectral_matrices(
             is_hermitian ? Operation::eigh : Operation::svd, size.rows, size.cols, dtype)) {
      inputs.push_back(rounded(scaled(a, -peak_exponent(a)), dtype));
    }
    return inputs;
  }

  /// Gives the packed matrix, d, e, Q and P.
  static void reduce(Bench& bench, Form form, Dtype dtype, const std::vector<Matrix>& inputs) {
    const blocked::Schedule& schedule = bench.schedule;
    const int m = inputs[0].rows;
    const int n = inputs[0].cols;
    const Matrices a = bench.add(dtype, m, n, inputs);
    const Matrices d = bench.add(real_dtype(dtype), n, 1);
    const Matrices e = bench.add(real_dtype(dtype), n - 1, 1);
    const Matrices q = bench.add(dtype, m, n);
    const Matrices p = bench.add(dtype, n, n);
    const Matrices tau = bench.add(dtype, n - 1, 1);
    const blocked::Scratch spare =
        bench.scratch(householder::reflectors_scratch(tuning, dtype, n, m, n));
    householder::Reflectors right = reduction::lower_reflectors(a, tau);
    if (form == Form::tridiagonal) {
      reduction::tridiagonalize(
          schedule, a, d, e, tau,
          bench.scratch(reduction::tridiagonalize_scratch(schedule.tuning, dtype, n)));
    } else if (form == Form::hessenberg) {
      reduction::to_hessenberg(
          schedule, a, tau,
          bench.scratch(reduction::to_hessenberg_scratch(schedule.tuning, dtype, n)));
    } else {
      const Matrices tau_left = bench.add(dtype, n, 1);
      reduction::bidiagonalize(
          schedule, a, d, e, tau_left, tau,
          bench.scratch(reduction::bidiagonalize_scratch(schedule.tuning, dtype, m, n)));
      householder::form_product(schedule, {a, tau_left}, q, spare);
      right = reduction::right_reflectors(a, tau);
    }
    set_identity(schedule, p);
    householder::form_product(schedule, right, p.from(1, 1), spare);
    if (form != Form::bidiagonal) copy(schedule, p, q);
  }

  static void expect_form(Form form, Dtype dtype, const Matrix& a,
                          const std::vector<Matrix>& found) {
    const Matrix& packed = found[0];
    const Matrix middle = tabulate(a.cols, a.cols, [&](int i, int j) -> Number {
      if (form == Form::hessenberg) return i <= j + 1 ? packed(i, j) : 0;
      if (std::abs(i - j) > 1 || (form == Form::bidiagonal && i > j)) return 0;
      const Number entry = found[i == j ? 1 : 2](std::min(i, j), 0);
      if (form == Form::bidiagonal || i >= j) {
        EXPECT_EQ(packed(i, j), entry);
      }
      return entry;
    });
    const Gauge gauge(a, dtype);
    gauge.expect_small(gauge.a() * found[4] - found[3] * gauge.to_scale(middle), "A P - Q M");
    gauge.expect_orthonormal(found[3], "Q");
    if (form == Form::bidiagonal) gauge.expect_orthonormal(found[4], "P");
  }

  static void check(Form form, Dtype dtype, const Size& size, int resident_order) {
    const std::vector<Matrix> inputs = inputs_of(form, dtype, size);
    Bench bench(GetParam().device, inputs.size(),
                size.processors * static_cast<int>(inputs.size()));
    blocked::Schedule& schedule = bench.schedule;
    schedule.tuning.resident_order = resident_order;
    if (resident_order > 0) {
      // So few that a batch takes several turns.
      schedule.properties.processors = size.processors;
      const auto a = blocked::matrices_of(Output{}, dtype, size.rows, size.cols);
      ASSERT_TRUE(form == Form::hessenberg
                      ? reduction::plan_resident(schedule, form, a, {}, {}).has_value()
                      : reduction::resident_order(schedule, form, a) > 0);
    }
    expect_reduced(bench, form, dtype, inputs);
  }

  static void expect_reduced(Bench& bench, Form form, Dtype dtype,
                             const std::vector<Matrix>& inputs) {
    reduce(bench, form, dtype, inputs);
    const std::vector<Result> results = bench.read();
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      SCOPED_TRACE(testing::Message() << name(dtype) << " " << inputs[k].rows << "x"
                                      << inputs[k].cols << ", input " << k);
      expect_form(form, dtype, inputs[k], results[k].outputs);
    }
  }

  static void check(Form form) {
    for (const Dtype dtype : types()) {
      for (const Size& size : sizes(dtype, form == Form::bidiagonal ? 9 : 0))
        check(form, dtype, size, 0);
      if (on_cpu() || emulated()) continue;
      const int extra = form == Form::bidiagonal ? 5 : 0;
      for (const Size size : {Size{2, 2, 2}, {30 + extra, 30, 7}, {150 + 5 * extra, 150, 18}})
        check(form, dtype, size, size.cols);
      if (form != Form::hessenberg) check(form, dtype, {140, 140, 12}, 100);
    }
  }

  /// A batch of copies of one matrix by panels, with so many blocks for each. Gives the first's
  /// results.
  static Result check_shared(Form form, Dtype dtype, int n, int parts, int batch) {
    const std::vector inputs(batch, inputs_of(form, dtype, {n, n, 0})[0]);
    Bench bench(GetParam().device, batch, parts * batch);
    bench.schedule.tuning.resident_order = 0;
    bench.schedule.tuning.panel_parts = parts;
    const auto a = blocked::matrices_of(Output{}, dtype, n, n);
    EXPECT_EQ(reduction::panel_parts(bench.schedule, form, a), parts);
    expect_reduced(bench, form, dtype, inputs);
    return bench.read()[0];
  }

  /// The mailbox's ring turns round from 33 exchanges on.
  static void check_resident(Form form) {
    if (on_cpu()) GTEST_SKIP() << "a CPU has only the panels";
    const int extra = form == Form::bidiagonal ? 5 : 0;
    const int n = form == Form::tridiagonal ? 35 : 19;
    for (const Dtype dtype : types()) {
      check(form, dtype, {n + extra, n, 3}, n);
      check(form, dtype, {7, 7, 1}, form == Form::hessenberg ? 7 : 4);
      if (dtype == Dtype::complex128 && !emulated()) check(form, dtype, {67, 67, 9}, 67);
    }
  }

  /// The last `order` columns go in tiles, of which each block keeps one on chip.
  static void check_tiled(Form form, Dtype dtype, const Size& size, int order) {
    if (form == Form::hessenberg) order = size.cols;
    std::vector<Matrix> inputs = inputs_of(form, dtype, size);
    const int processors = device_properties(GetParam().device).processors;
    if (size.processors > 1 && !emulated())
      inputs.resize(std::min<std::size_t>(inputs.size(), processors / size.processors));
    Bench bench(GetParam().device, inputs.size(), processors);
    blocked::Tuning& chosen = bench.schedule.tuning;
    chosen.tiled_order = order;
    chosen.tiled_parts = size.processors;
    chosen.tiles_on_chip = 1;
    const auto a = blocked::matrices_of(Output{}, dtype, size.rows, size.cols);
    ASSERT_EQ(reduction::tiled_order(bench.schedule, form, a), order);
    expect_reduced(bench, form, dtype, inputs);
  }

  /// The mailbox's ring turns round from 17 exchanges on.
  static void check_tiled(Form form, bool is_quick) {
    if (warp_width(GetParam()) != 32) GTEST_SKIP() << "tiles are for warps of 32";
    const int extra = form == Form::bidiagonal ? 5 : 0;
    for (const Dtype dtype : types()) {
      const int side = reduction::tile_side(size_of(dtype));
      if (is_quick) {
        check_tiled(form, dtype, {side + 3 + extra, side + 3, 2}, side + 3);
        check_tiled(form, dtype, {7, 7, 1}, 4);
        continue;
      }
      check_tiled(form, dtype, {1, 1, 1}, 1);
      check_tiled(form, dtype, {26 + extra, 26, 1}, 26);
      for (const int parts : {1, 4, 8})
        check_tiled(form, dtype, {5 * side + 9 * extra, 5 * side, parts}, 5 * side - 2 * parts);
    }
  }

  enum class Pivoting : std::uint8_t { by_steps, one_block, resident };

  static void check_pivoted(Dtype dtype, const Size& size, bool pins, Pivoting way) {
    const Problem problem{
        Operation::qr, dtype,     1,
        size.rows,     size.cols, {.packed = true, .pivoting = true, .pinned = pins}};
    std::vector<Case> cases;
    if (!emulated())
      cases = size.rows <= 30 ? hard_cases(problem) : std::vector{random_case(problem, 1)};
    // All of its columns cancel in the middle of a panel.
    cases.push_back(random_case(problem, 2));
    cases.back().inputs[0] = rounded(
        random_matrix(size.rows, 2, dtype, 3) * random_matrix(2, size.cols, dtype, 4), dtype);
    const auto inputs = [&](int k) {
      std::vector<Matrix> all;
      all.reserve(cases.size());
      for (const Case& given : cases) all.push_back(given.inputs[k]);
      return all;
    };
    Bench bench(GetParam().device, cases.size(), size.processors * static_cast<int>(cases.size()));
    const householder::Reflectors a{bench.add(dtype, size.rows, size.cols, inputs(0)),
                                    bench.add(dtype, std::min(size.rows, size.cols), 1)};
    const Matrices order = bench.add(Dtype::int32, size.cols, 1);
    const Matrices flags = pins ? bench.add(Dtype::int32, size.cols, 1, inputs(1)) : Matrices{};
    if (way == Pivoting::resident) {
      // So few that a batch takes several turns.
      bench.schedule.properties.processors = size.processors;
      bench.schedule.tuning.pivoting_turns = INT_MAX;
    }
    ASSERT_EQ(qr::plan_resident(bench.schedule, a, order, {}).has_value(),
              way == Pivoting::resident);
    if (emulated()) bench.schedule.tuning.panel_parts = 2;
    const bool one_block = way == Pivoting::one_block;
    bench.schedule.tuning.one_block_bytes = one_block ? 1e9 : 0;
    ASSERT_EQ(qr::one_block_steps(bench.schedule, a.packed) > 0, one_block);
    qr::factor_pivoted_blocked(
        bench.schedule, a, order, flags,
        bench.scratch(qr::pivoted_scratch(tuning, dtype, size.rows, size.cols)));
    std::vector<Result> results = bench.read();
    for (std::size_t k = 0; k < cases.size(); ++k) {
      SCOPED_TRACE(describe(problem) + ", " + cases[k].name);
      results[k].outputs.resize(3);
      expect_qr_result(problem, cases[k], results[k]);
    }
  }

  static void check_pivoted(Pivoting way) {
    bool pins = warp_width(GetParam()) == 64;
    for (const Dtype dtype : types()) {
      for (const Size& size : sizes(dtype, 9)) {
        check_pivoted(dtype, size, pins, way);
        if (!emulated()) check_pivoted(dtype, {size.cols, size.rows, size.processors}, !pins, way);
      }
      pins = !pins;
    }
  }
};

TEST_P(Reduction, GivesTheTridiagonalForm) { check(Form::tridiagonal); }
TEST_P(Reduction, GivesTheHessenbergForm) { check(Form::hessenberg); }
TEST_P(Reduction, GivesTheBidiagonalForm) { check(Form::bidiagonal); }

// In complex128 there are two bands, and a block has parts of both.
TEST_P(Reduction, SharesAPanelAmongBlocks) {
  for (const Form form : {Form::tridiagonal, Form::hessenberg, Form::bidiagonal}) {
    for (const Dtype dtype : types()) {
      const bool has_bands = dtype == Dtype::complex128;
      check_shared(form, dtype, has_bands ? 67 : 35, 2, 1);
    }
  }
}

// The emulated devices hold eight blocks at once.
TEST_P(Reduction, GivesTheSameBitsWhereBlocksCannotWait) {
  if (!emulated()) GTEST_SKIP() << "only the emulated lanes refuse so small a launch";
  const Dtype dtype = types()[0];
  EXPECT_TRUE(same_bits(check_shared(Form::tridiagonal, dtype, 35, 2, 1),
                        check_shared(Form::tridiagonal, dtype, 35, 2, 5)));
}

TEST_P(Reduction, QuickGivesTheTridiagonalFormOnChip) { check_resident(Form::tridiagonal); }
TEST_P(Reduction, QuickGivesTheHessenbergFormOnChip) { check_resident(Form::hessenberg); }
TEST_P(Reduction, QuickGivesTheBidiagonalFormOnChip) { check_resident(Form::bidiagonal); }

TEST_P(Reduction, QuickGivesTheTridiagonalFormInTiles) { check_tiled(Form::tridiagonal, true); }
TEST_P(Reduction, QuickGivesTheHessenbergFormInTiles) { check_tiled(Form::hessenberg, true); }
TEST_P(Reduction, QuickGivesTheBidiagonalFormInTiles) { check_tiled(Form::bidiagonal, true); }

TEST_P(Reduction, SharesManyTilesAmongBlocks) {
  if (emulated()) GTEST_SKIP() << "too slow on the emulated lanes";
  for (const Form form : {Form::tridiagonal, Form::hessenberg, Form::bidiagonal})
    check_tiled(form, false);
}

TEST_P(Reduction, PivotsOnTheLongestColumn) { check_pivoted(Pivoting::by_steps); }
TEST_P(Reduction, PivotsOnOneBlock) { check_pivoted(Pivoting::one_block); }

TEST_P(Reduction, QuickPivotsOnChip) {
  if (on_cpu()) GTEST_SKIP() << "a CPU has only the panels";
  for (const Dtype dtype : types()) {
    check_pivoted(dtype, {13, 5, 3}, false, Pivoting::resident);
    check_pivoted(dtype, {5, 19, 2}, true, Pivoting::resident);
  }
}

// One block with every width of its groups, and more blocks than a warp has lanes.
TEST_P(Reduction, PivotsLargerMatricesOnChip) {
  if (on_cpu() || emulated()) GTEST_SKIP() << "too slow without a GPU";
  for (const Dtype dtype : types()) {
    for (const Size size : {Size{1, 1, 1}, {30, 26, 4}, {26, 30, 4}, {101, 90, 1}, {301, 290, 37}})
      check_pivoted(dtype, size, size.rows == 30, Pivoting::resident);
  }
}

INSTANTIATE_TEST_SUITE_P(, Reduction, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
