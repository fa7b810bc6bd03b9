#include "linalg/eig/tuning.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "core/arena.hpp"
#include "core/dispatch.hpp"
#include "linalg/eig/layout.hpp"
#include "linalg/vendor/crossovers.hpp"

namespace shoal::eig {
namespace {

using enum Residence;

/// Serves the orders above the row before it, up to its own.
struct Rule {
  std::int64_t max_order;
  int lanes;
  Residence residence;
};

// The fastest tiers with one bulge on an H200, by the bytes of an entry: see
// benchmarks/eig_tiers.cpp. A device with less shared memory gets wider teams, or less of the
// matrix on chip. A table ends where so few matrices fit on chip that a chain is always faster.
// clang-format off
constexpr Rule vectors_4[] = {
    {4, 1, registers}, {7, 1, on_chip}, {11, 2, on_chip}, {15, 4, on_chip}, {26, 8, on_chip},
    {42, 16, on_chip}, {50, 32, on_chip}, {84, 96, on_chip}, {110, 128, on_chip},
    {160, 128, hessenberg_on_chip}};
constexpr Rule vectors_8[] = {
    {4, 1, registers}, {7, 1, on_chip}, {10, 2, on_chip}, {14, 4, on_chip}, {24, 8, on_chip},
    {32, 16, on_chip}, {44, 32, on_chip}, {77, 96, on_chip}, {114, 128, hessenberg_on_chip}};
constexpr Rule vectors_16[] = {
    {4, 1, registers}, {6, 1, on_chip}, {12, 4, on_chip}, {19, 8, on_chip}, {25, 16, on_chip},
    {36, 32, on_chip}, {47, 96, on_chip}, {63, 96, hessenberg_on_chip},
    {92, 128, hessenberg_on_chip}};

constexpr Rule values_4[] = {
    {4, 1, registers}, {10, 1, on_chip}, {12, 2, on_chip}, {20, 4, on_chip}, {30, 8, on_chip},
    {40, 16, on_chip}, {60, 32, on_chip}, {94, 96, on_chip}, {110, 160, on_chip},
    {160, 128, hessenberg_on_chip}};
constexpr Rule values_8[] = {
    {4, 1, registers}, {9, 1, on_chip}, {15, 4, on_chip}, {26, 8, on_chip}, {36, 16, on_chip},
    {58, 32, on_chip}, {90, 96, on_chip}, {114, 128, hessenberg_on_chip}};
constexpr Rule values_16[] = {
    {4, 1, registers}, {8, 1, on_chip}, {14, 4, on_chip}, {24, 8, on_chip}, {30, 16, on_chip},
    {46, 32, on_chip}, {58, 96, on_chip}, {92, 128, hessenberg_on_chip}};

constexpr Rule reduction[] = {
    {3, 1, registers}, {4, 2, on_chip}, {13, 4, on_chip}, {19, 8, on_chip}, {28, 16, on_chip},
    {44, 32, on_chip}, {64, 64, on_chip}, {96, 96, on_chip}, {max_short_side, 256, on_chip}};
// clang-format on

std::span<const Rule> tiers_for(const Problem& problem) {
  static constexpr std::span<const Rule> table[2][3] = {{values_4, values_8, values_16},
                                                        {vectors_4, vectors_8, vectors_16}};
  if (problem.operation == Operation::hessenberg) return reduction;
  return table[needs_vectors(problem) ? 1 : 0][size_of(problem.dtype) / 8];
}

/// A chain shortens one matrix's time, but takes twice the lanes: a multiprocessor has registers
/// for two such teams. So from this order on it serves a batch that then all runs at once.
constexpr int min_chain_order = 85;
constexpr int chain_lanes = 256;
constexpr int chain_bulges = 8;
constexpr int chains_per_processor = 2;

/// With a chain, the whole matrix is on chip up to this size, which leaves room for two.
constexpr std::size_t max_chain_bytes_on_chip = std::size_t{64} * 1024;

// The order from which a CPU's LAPACK route, with vector_iteration.hpp, beats its native route.
constexpr int lapack_order = 16;
constexpr int lapack_order_for_values = 20;
constexpr PerScalar<int> lapack_hessenberg{24, 24, 14, 14};

struct Windows {
  std::int64_t max_order;
  int window;
  int enough;
  int bulges;
  int steps;
  int lanes;
};

// The fastest on an H200: see benchmarks/eig_tiers.cpp. A batch that has more matrices than there
// are multiprocessors is *crowded*, and gains from blocks that take half of one.
constexpr std::int64_t max_small_order = 128;
// clang-format off
constexpr Windows real_windows[] = {
    {max_small_order, 24, 12, 8, 32, 256}, {384, 32, 16, 16, 32, 512}, {2048, 40, 14, 16, 32, 512},
    {max_short_side, 48, 16, 16, 32, 512}};
constexpr Windows complex_windows[] = {
    {max_small_order, 24, 12, 8, 32, 256}, {384, 24, 12, 16, 32, 512}, {max_short_side, 32, 16, 16, 24, 512}};
constexpr Windows real_crowded[] = {{384, 24, 12, 8, 32, 256}, {max_short_side, 40, 14, 12, 24, 256}};
constexpr Windows complex_crowded[] = {{384, 24, 12, 8, 32, 256}, {max_short_side, 32, 12, 8, 32, 256}};
// clang-format on

// The order from which the blocked route is faster: for a batch that leaves multiprocessors idle,
// and for any.
constexpr PerScalar<int> orders_for_few{180, 158, 135, 129};
constexpr PerScalar<int> orders_for_many{229, 158, 158, 129};
constexpr int cpu_order = 129;

/// With more turns on chip, the Hessenberg reduction is faster by panels.
constexpr int max_resident_turns = 2;

/// Whether the batch has more than so many matrices for each multiprocessor. Never on a CPU, whose
/// results must not depend on its number of threads.
bool exceeds(const Problem& problem, const DeviceProperties& device, int each) {
  return device.warp_width > 1 && problem.batch > std::int64_t{each} * device.processors;
}

}  // namespace

Tuning tuning_for(const Problem& problem, const DeviceProperties& device) {
  const std::int64_t n = problem.rows;
  const std::span<const Rule> tiers = tiers_for(problem);
  const bool iterates = problem.operation != Operation::hessenberg;
  if (n > tiers.back().max_order ||
      (iterates && n >= min_chain_order && !exceeds(problem, device, chains_per_processor))) {
    const bool is_small = n * n * size_of(problem.dtype) <= max_chain_bytes_on_chip;
    return {.lanes = chain_lanes,
            .residence = is_small ? on_chip : hessenberg_on_chip,
            .wide = true,
            .bulges = chain_bulges};
  }
  const Rule tier = *std::ranges::lower_bound(tiers, n, {}, &Rule::max_order);
  // With all of the matrix on chip, the fused reduction gains nothing in complex128.
  return {.lanes = tier.lanes,
          .residence = tier.residence,
          .wide = tier.residence == hessenberg_on_chip ||
                  (tier.lanes == chain_lanes && problem.dtype != Dtype::complex128)};
}

MultishiftTuning multishift_tuning(const Problem& problem, const DeviceProperties& device) {
  const std::int64_t n = problem.rows;
  static constexpr std::span<const Windows> tables[2][2] = {{real_windows, real_crowded},
                                                            {complex_windows, complex_crowded}};
  const Windows row = *std::ranges::lower_bound(
      tables[is_complex(problem.dtype) ? 1 : 0][exceeds(problem, device, 1) ? 1 : 0], n, {},
      &Windows::max_order);
  MultishiftTuning tuning{.lanes = row.lanes,
                          .window = row.window,
                          .enough = row.enough,
                          .fair = row.window / 7,
                          .bulges = row.bulges,
                          .steps = row.steps,
                          .lines = row.lanes / 4};
  if (problem.dtype == Dtype::complex128) tuning.vector_rows = 48;

  const int parts = divide_up(needs_vectors(problem) ? 2 * n : n, tuning.lines);
  const std::int64_t idle = device.processors / std::max<std::int64_t>(problem.batch, 1);
  tuning.blocks = static_cast<int>(std::clamp<std::int64_t>(idle, 1, std::max(parts, 1)));
  // Wider blocks of reflectors would take more workspace than the matrix does.
  tuning.reduction.reflectors = static_cast<int>(std::clamp<std::uint64_t>(
      std::bit_floor<std::uint64_t>(n / 4), 1, tuning.reduction.reflectors));
  // So would tiles, or the mail of strips or of a resident reduction, for a small one.
  if (n <= max_small_order)
    tuning.reduction.resident_order = tuning.reduction.tiled_order = tuning.reduction.strip_rows =
        0;
  if (n <= max_small_order || device.warp_width == 1) return tuning;

  // Blocks that keep a matrix and its adjoint on chip reduce it fastest, unless a batch takes too
  // many turns there. About an eighth of the chip goes unused.
  const auto turns = 2.0 * static_cast<double>(problem.batch * n * n * size_of(problem.dtype)) /
                     (0.875 * static_cast<double>(device.processors * device.on_chip_bytes));
  if (turns > max_resident_turns) tuning.reduction.resident_order = 0;
  tuning.reduces_in_one_block =
      turns > (problem.dtype == Dtype::complex128 ? max_resident_turns : 1);
  return tuning;
}

bool multishift_is_faster(const Problem& problem, const DeviceProperties& device) {
  if (device.warp_width == 1) return problem.rows >= cpu_order;
  return problem.rows >=
         (exceeds(problem, device, 1) ? orders_for_many : orders_for_few)[problem.dtype];
}

bool lapack_is_faster(const Problem& problem) {
  if (problem.operation == Operation::hessenberg)
    return problem.rows >= lapack_hessenberg[problem.dtype];
  const bool values_only = problem.operation == Operation::eig && !needs_vectors(problem);
  return problem.rows >= (values_only ? lapack_order_for_values : lapack_order);
}

bool vendor_is_faster(const Problem& problem) {
  return !problem.options.left && vendor::wins(problem, vendor::Work::eig);
}

}  // namespace shoal::eig
