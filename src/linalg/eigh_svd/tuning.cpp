#include "linalg/eigh_svd/tuning.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "core/dispatch.hpp"
#include "linalg/eigh_svd/tier.hpp"
#include "linalg/vendor/crossovers.hpp"
#include "shoal/devices.hpp"

namespace shoal::eigh_svd {
namespace {

struct SmallTeam {
  std::int64_t max_order;
  int lanes;
};

// The teams that take QR steps for eigh and svd: see benchmarks/spectral_tiers.cpp.
constexpr SmallTeam eigh_4[] = {{12, 1}, {21, 4}, {27, 8}};
constexpr SmallTeam eigh_8[] = {{8, 1}, {10, 2}, {15, 4}, {22, 8}};
constexpr SmallTeam eigh_16[] = {{6, 1}, {12, 4}, {19, 8}};
constexpr SmallTeam svd_4[] = {{8, 1}, {12, 2}, {17, 4}, {27, 8}};
constexpr SmallTeam svd_8[] = {{7, 1}, {12, 4}, {20, 8}, {24, 16}};
constexpr SmallTeam svd_16[] = {{5, 1}, {9, 4}, {13, 8}, {20, 16}};
constexpr SmallTeam spectrum_4[] = {{13, 1}, {21, 4}, {28, 8}};
constexpr SmallTeam spectrum_8[] = {{10, 1}, {16, 4}, {24, 8}};
constexpr SmallTeam spectrum_16[] = {{7, 1}, {11, 4}, {19, 8}};
// A warp would take the few columns past its 32 lanes in a second round. So in float32 a long batch
// of these orders takes QR steps again.
constexpr TileRange past_a_warp[] = {{33, 36}};
constexpr std::int64_t long_batch = 4096;

// The tiles in which a block reduces a square matrix.
constexpr TileRange tiles_4[] = {{1, 32, 1}, {33, 64, 0}, {81, 96, 1}, {97, 128, 0}};
constexpr TileRange tiles_8[] = {{1, 32, 0}, {33, 48, 1}, {51, 64, 0}, {68, 96, 1}, {101, 128, 0}};
constexpr TileRange tiles_16[] = {{1, 24, 1}, {27, 32, 0}, {36, 48, 1}, {51, 64, 0}, {73, 96, 1}};

// Where a batch that fills the GPU does better without them all the same, for eigh and for svd.
constexpr TileRange both_float32[] = {{33, 36}};
constexpr TileRange both_float64[] = {{15, 15}};
constexpr TileRange eigh_complex64[] = {{68, 68}};
constexpr TileRange eigh_complex128[] = {{7, 7}, {24, 31}, {73, 79}};
constexpr TileRange svd_complex64[] = {{68, 77}, {101, 112}};
constexpr TileRange svd_complex128[] = {{24, 32}, {51, 53}, {73, 78}};
constexpr PerScalar<std::span<const TileRange>> untiled[] = {
    {both_float32, both_float64, eigh_complex64, eigh_complex128},
    {both_float32, both_float64, svd_complex64, svd_complex128}};
// Without vectors, these orders too.
constexpr TileRange values_float32[] = {{37, 39}};
constexpr TileRange values_float64[] = {{68, 69}, {101, 108}};
constexpr TileRange values_complex128[] = {{36, 42}, {51, 53}};
constexpr PerScalar<std::span<const TileRange>> untiled_values{
    values_float32, values_float64, {}, values_complex128};

// A larger or a taller matrix does best with a lane for about so many of its bytes.
constexpr std::size_t bytes_per_lane = 256;

// With a warp for each scheduler of a large GPU or fewer, only the latency of one matrix counts.
constexpr std::int64_t few_lanes = 16384;
constexpr std::int64_t few_matrices = few_lanes / 32;
constexpr std::int64_t min_order_for_few = 12;  // from which a block has the lower latency

// Above this, divide and conquer is faster on a CPU.
constexpr std::int64_t max_cpu_iteration_order = 48;

// The entries from which LAPACK is faster on a CPU, without and with vectors. Under 14x14 the gain
// would not repay loading it.
constexpr std::int64_t lapack_eigh_entries[2] = {324, 676};
constexpr std::int64_t lapack_svd_entries[2] = {196, 576};
constexpr std::int64_t lapack_complex_entries = 196;
constexpr std::int64_t lapack_thin_entries = 16384;  // with a side under 4

constexpr std::int64_t max_unblocked_order = 128;
constexpr std::int64_t max_heavy_order = 96;  // in complex128, with vectors

/// A thread block for each matrix is faster until the matrix takes a percentage of a block's
/// on-chip memory. That grows with the batch, up to a matrix for each multiprocessor. See
/// benchmarks/spectral_tiers.cpp.
struct Percentages {
  int alone;
  int crowded;
};
constexpr Percentages eigh_percent[2] = {{28, 80}, {0, 40}};  // without vectors, and with
constexpr Percentages svd_percent[2] = {{30, 80}, {0, 40}};

std::int64_t short_side(const Problem& problem) { return std::min(problem.rows, problem.cols); }

int lanes_for_bytes(std::size_t bytes) {
  return static_cast<int>(
      std::bit_floor(std::min<std::size_t>(bytes / bytes_per_lane, max_block_size)));
}

/// The lanes that take QR steps on a matrix that is not wide, or 0 if a block is faster.
int small_team_for(const Problem& problem, std::int64_t rows, std::int64_t n) {
  static constexpr std::span<const SmallTeam> table[3][3] = {
      {spectrum_4, spectrum_8, spectrum_16}, {eigh_4, eigh_8, eigh_16}, {svd_4, svd_8, svd_16}};
  const int factors = problem.operation == Operation::svd ? 2 : 1;
  if (problem.dtype == Dtype::float32 && problem.options.vectors && problem.batch >= long_batch &&
      rows == n && tile_for(past_a_warp, n) >= 0)
    return 8 * factors;
  const auto teams = table[problem.options.vectors ? factors : 0][size_of(problem.dtype) / 8];
  const auto team = std::ranges::lower_bound(teams, n, {}, &SmallTeam::max_order);
  const Problem reduced{.rows = rows, .cols = n, .options = problem.options};
  const std::size_t bytes = rows * left_cols(reduced) * size_of(problem.dtype);
  if (team == teams.end() || bytes > (rows < 4 * n ? 26 : 16) * bytes_per_lane) return 0;
  if (problem.batch <= few_matrices && n >= min_order_for_few) return 0;
  int lanes = std::max(team->lanes, rows > n + 1 ? lanes_for_bytes(bytes / 2) : 1);
  while (lanes < std::min<std::int64_t>(rows, 16) && problem.batch * lanes <= few_lanes) lanes *= 2;
  return lanes;
}

/// The lanes for divide and conquer: at least one for each column, unless a second warp would have
/// too few columns to be worth its registers.
int block_for(const Problem& problem, std::int64_t rows, std::int64_t n) {
  const std::size_t bytes = rows * n * size_of(problem.dtype);
  const bool one_warp = problem.batch > few_matrices && size_of(problem.dtype) == 4 &&
                        n <= (problem.options.vectors ? 38 : 50);
  const auto for_columns =
      static_cast<int>(std::min<std::int64_t>(n, one_warp ? 32 : max_block_size));
  // eigh does less between two barriers, so more than eight warps help only a matrix that is too
  // large for on-chip memory.
  const bool is_eigh = problem.operation == Operation::eigh;
  const int most = is_eigh && bytes <= std::size_t{200} * 1024 ? 256 : max_block_size;
  return std::max(for_columns, std::min(lanes_for_bytes(bytes), most));
}

bool is_untiled(const Problem& problem, std::int64_t n) {
  if (problem.batch <= few_matrices) return false;
  return tile_for(untiled[problem.operation == Operation::svd ? 1 : 0][problem.dtype], n) >= 0 ||
         (!problem.options.vectors && tile_for(untiled_values[problem.dtype], n) >= 0);
}

/// For a square matrix. A small team gains only if its lanes make a grid that is mostly full.
void prefer_registers(Tuning& tuning, Dtype dtype, std::int64_t n) {
  static constexpr std::span<const TileRange> tiles[] = {tiles_4, tiles_8, tiles_16};
  if (tuning.method == Method::iteration) {
    const RegisterTile tile = register_tiles(size_of(dtype))[0];
    const int col_lanes = tile.col_lanes(static_cast<int>(n), 4);
    if (tile.lanes(col_lanes) == tuning.lanes && n > 3 * tile.cols * col_lanes / 4)
      tuning.method = Method::iteration_in_registers;
  } else if (const int tile = tile_for(tiles[size_of(dtype) / 8], n); tile >= 0) {
    tuning.method = Method::divide_in_registers;
    tuning.tile = tile;
  }
}

}  // namespace

Tuning tuning_for(const Problem& problem, Platform platform) {
  const std::int64_t n = std::min(problem.rows, problem.cols);
  const std::int64_t m = std::max(problem.rows, problem.cols);
  if (m == n && n >= min_jacobi_order && n <= max_jacobi_order) return {Method::jacobi};

  Tuning tuning;
  const std::size_t row_bytes = n * size_of(problem.dtype);
  tuning.qr_first = m >= 2 * n && m * row_bytes > tuning.workspace_free_bytes;
  tuning.qr_lanes = n <= 48 ? 128 : 256;
  const std::int64_t rows = tuning.qr_first ? n : m;
  const int small_team = platform == Platform::cpu ? static_cast<int>(n <= max_cpu_iteration_order)
                                                   : small_team_for(problem, rows, n);
  tuning.method = small_team > 0 ? Method::iteration : Method::divide_on_chip;
  tuning.lanes = small_team > 0 ? small_team : block_for(problem, rows, n);
  if (platform != Platform::cpu && rows == n && !is_untiled(problem, n))
    prefer_registers(tuning, problem.dtype, n);
  return tuning;
}

BlockedTuning blocked_tuning(const Problem& problem) {
  const std::int64_t n = short_side(problem);
  BlockedTuning tuning;
  // The reflectors of a constant matrix overlap, and the rounding errors of a block of them add up:
  // with 128, its vectors come within half of the limit on their loss of orthogonality.
  if (problem.operation == Operation::svd && n <= 1024) {
    tuning.blocks.joint_reflectors = 64;
    // Pairs of blocks save launches where many reflectors are too long for strips, but take room.
    if (!is_complex(problem.dtype) || n < 768) tuning.blocks.reflectors = 64;
  }
  tuning.qr_first = 2 * std::max(problem.rows, problem.cols) >= 3 * n;
  return tuning;
}

bool always_shares_a_warp(const Problem& problem) {
  return short_side(problem) < min_order_for_few &&
         problem.rows * problem.cols * size_of(problem.dtype) <= 16 * bytes_per_lane;
}

bool may_be_blocked(const Problem& problem) {
  const bool is_heavy = problem.dtype == Dtype::complex128 && problem.options.vectors;
  return short_side(problem) > (is_heavy ? max_heavy_order : max_unblocked_order);
}

bool blocked_is_faster(const Problem& problem, Device device) {
  if (!may_be_blocked(problem)) return false;
  const std::int64_t n = short_side(problem);
  const std::size_t bytes = n * n * size_of(problem.dtype);
  if (device.platform == Platform::cpu) return n > 256;
  const DeviceProperties properties = device_properties(device);
  const auto& percent = problem.operation == Operation::svd ? svd_percent : eigh_percent;
  const auto [alone, crowded] = percent[problem.options.vectors ? 1 : 0];
  const std::int64_t busy = std::min<std::int64_t>(problem.batch, properties.processors);
  return 100 * bytes >
         (alone + (crowded - alone) * busy / properties.processors) * properties.on_chip_bytes;
}

bool lapack_is_faster(const Problem& problem) {
  using enum Operation;
  const Operation operation = problem.operation;
  const bool is_svd =
      operation == svd || operation == polar || operation == pinv || operation == lstsq;
  const auto& real = is_svd ? lapack_svd_entries : lapack_eigh_entries;
  const std::int64_t usual =
      is_complex(problem.dtype) ? lapack_complex_entries : real[problem.options.vectors ? 1 : 0];
  return problem.rows * problem.cols >= (short_side(problem) >= 4 ? usual : lapack_thin_entries);
}

bool vendor_eigh_is_faster(const Problem& problem) {
  return vendor::wins(problem, vendor::Work::eigh);
}

bool vendor_svd_is_faster(const Problem& problem) {
  return vendor::wins(
      problem, {vendor::Work::svd, vendor::Work::thin_svd, std::max(problem.rows, problem.cols)});
}

vendor::Tuning vendor_eigh_tuning(const Problem& problem) {
  if (problem.batch > 1 && problem.rows <= 512) return {.batched = true};
  return vendor::usual_tuning(problem);
}

vendor::Tuning vendor_svd_tuning(const Problem& problem) {
  vendor::Tuning tuning = vendor::usual_tuning(problem);
  tuning.polar = short_side(problem) > 128;
  return tuning;
}

}  // namespace shoal::eigh_svd
