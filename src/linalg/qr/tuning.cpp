#include "linalg/qr/tuning.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "linalg/blocked/tuning.hpp"
#include "linalg/qr/task.hpp"
#include "linalg/strips/tuning.hpp"
#include "linalg/vendor/crossovers.hpp"

namespace shoal::qr {
namespace {

constexpr direct::TeamLimits team_limits{300, 900, 1900, 4600, 10000, 18000, 40000, 115000};
/// The tile with the fewest lanes.
constexpr TileRange usual_tiles[] = {{9, 12, 1},  {13, 16, 0}, {17, 24, 1}, {25, 32, 0},
                                     {33, 48, 1}, {49, 64, 0}, {65, 96, 1}, {97, 128, 0}};
/// These come first, without pivots.
constexpr TileRange float32_tiles[] = {{129, 192, 1}};
constexpr TileRange float64_tiles[] = {{6, 6, 1}, {7, 8, 2}};
constexpr TileRange complex64_tiles[] = {
    {6, 6, 1}, {7, 8, 2}, {13, 16, 2}, {25, 32, 2}, {57, 64, 2}};
constexpr TileRange complex128_tiles[] = {{5, 8, 1}, {15, 16, 1}};
constexpr PerScalar<std::span<const TileRange>> unpivoted_tiles{float32_tiles, float64_tiles,
                                                                complex64_tiles, complex128_tiles};
/// With pivots and entries of 8 bytes, the widest tile's code is too long to run so few times.
constexpr TileRange narrow_pivoted_tiles[] = {{13, 16, 2}, {25, 32, 2}};
/// Where a batch that fills the GPU does better in shared memory all the same, without pivots and
/// with them.
constexpr TileRange untiled_complex128[] = {{65, 68}};
constexpr TileRange pivoted_float32[] = {{15, 15}, {17, 24}, {33, 47}, {65, 79}, {97, 112}};
constexpr TileRange pivoted_float64[] = {{15, 16}, {65, 81}, {97, 116}};
constexpr TileRange pivoted_complex64[] = {{13, 16}, {26, 31}, {49, 76}, {97, 118}};
constexpr TileRange pivoted_complex128[] = {{11, 16}, {21, 33}, {49, 83}};
constexpr PerScalar<std::span<const TileRange>> untiled[] = {
    {{}, {}, {}, untiled_complex128},
    {pivoted_float32, pivoted_float64, pivoted_complex64, pivoted_complex128}};
/// In float32 most smaller matrices do better in shared memory.
constexpr std::int64_t min_float32_order = 13;
constexpr TileRange small_float32_tiles[] = {{9, 9, 1}, {12, 12, 1}};
/// The share of a grid's slots that a tall matrix must fill, in a large batch and in a small one.
constexpr double least_fill = 0.72;
constexpr double least_fill_for_few = 0.35;
constexpr int min_tall_cols = 8;
/// Blocked pivoted QR reads the trailing matrix for each column. Up to this size one team beats it,
/// with nearly all of the matrix on chip.
constexpr std::size_t max_pivoted_bytes = 280000;
/// With more rows or matrices, the segments of a tall panel fill the GPU.
constexpr std::int64_t max_vendor_rows = 12288;
constexpr std::int64_t max_vendor_batch = 4;
constexpr vendor::LongColumns real_long_columns{0.45, 0.45, 0.45};
constexpr vendor::LongColumns complex_long_columns{0.45, 0.1, 0.1};
/// With more columns, LAPACK wins however few the rows are.
constexpr std::int64_t lapack_any_rows_cols = 16384;
/// Without pivots, LAPACK's route has reflectors in SIMD, which win from so many entries.
constexpr std::int64_t lapack_unpivoted_entries = 256;
constexpr PerScalar<strips::Orders> strip_orders{
    {129, 129, 129, 129}, {129, 129, 129, 100}, {129, 129, 129, 115}, {100, 100, 100, 92}};
/// For the orders of `float32_tiles`, if such a tile takes the problem.
constexpr strips::Orders tiled_strip_orders{135, 193, 129, 129};

/// `tuning`, changed to the tile that a tall matrix fills best, if it fills that well enough.
direct::Tuning prefer_tall_tile(direct::Tuning tuning, const Problem& problem,
                                const direct::Needs& needs) {
  double best = problem.batch > direct::few_grids ? least_fill : least_fill_for_few;
  for (int index = 0; index < std::ssize(needs.tiles); ++index) {
    const RegisterTile tile = needs.tiles.at(index);
    const int lanes =
        tile.col_lanes(static_cast<int>(problem.cols), 1, problem.rows - problem.cols);
    if (lanes == 0) continue;
    const double cols = lanes * tile.cols;
    const double fill =
        static_cast<double>(problem.rows * problem.cols) / (cols * (cols + tile.rows_below(lanes)));
    // A smaller grid has too few lanes to hide the latency of its loads.
    if (fill < best || lanes * tile.cols < min_tall_cols) continue;
    best = fill;
    tuning.storage = Storage::registers;
    tuning.tile = index;
  }
  return tuning;
}

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  const direct::Needs needs = Task::needs(problem);
  const direct::Tuning tuning = direct::tuning_for(problem, needs, platform, team_limits);
  if (platform != Platform::cpu && problem.rows > problem.cols)
    return prefer_tall_tile(tuning, problem, needs);
  if (problem.dtype == Dtype::float32 && problem.rows < min_float32_order) {
    return problem.options.pivoting
               ? tuning
               : prefer_registers(tuning, problem, needs, platform, small_float32_tiles);
  }
  if (problem.batch > direct::few_grids &&
      tile_for(untiled[problem.options.pivoting ? 1 : 0][problem.dtype], needs.lines) >= 0)
    return tuning;
  const direct::Tuning usual = prefer_registers(tuning, problem, needs, platform, usual_tiles);
  if (!problem.options.pivoting)
    return prefer_registers(usual, problem, needs, platform, unpivoted_tiles[problem.dtype]);
  return prefer_registers(usual, problem, needs, platform, narrow_pivoted_tiles);
}

bool may_be_blocked(const Problem& problem) {
  if (!problem.options.pivoting || problem.rows > blocked::longest_column) return true;
  const std::size_t bytes = problem.rows * problem.cols * size_of(problem.dtype);
  return !blocked::is_thin(Task::needs(problem)) && bytes > max_pivoted_bytes;
}

bool is_blocked(const Problem& problem, Device device, bool fits_on_chip) {
  const direct::Needs needs = Task::needs(problem);
  if (problem.options.pivoting && blocked::is_thin(needs)) return device.platform == Platform::cpu;
  if (blocked::beats_one_team(problem, needs, device.platform, fits_on_chip)) return true;
  const bool is_tiled = problem.dtype == Dtype::float32 && problem.rows == problem.cols &&
                        tuning_for(problem, device.platform).storage == Storage::registers;
  return !problem.options.pivoting &&
         strips::beats_one_team(problem, device_properties(device),
                                is_tiled ? tiled_strip_orders : strip_orders[problem.dtype]);
}

bool lapack_is_faster(const Problem& problem) {
  const std::int64_t sides = Task::needs(problem).sides;
  if (problem.operation != Operation::apply_q && problem.cols > lapack_any_rows_cols) return true;
  // For the scalar kernel, a complex column costs at least as much as two real ones.
  const std::int64_t real_sides = is_complex(problem.dtype) ? 2 * sides : sides;
  std::int64_t entries = direct::lapack_entries(problem.dtype, real_sides);
  if (!problem.options.pivoting) entries = std::min(entries, lapack_unpivoted_entries);
  return direct::has_entries(problem, sides, entries);
}

bool vendor_is_faster(const Problem& problem) {
  if (problem.options.pivoting) return false;
  if (vendor::wins(problem, {vendor::Work::qr, vendor::Work::thin_qr, problem.rows})) return true;
  return problem.operation == Operation::qr && problem.rows <= max_vendor_rows &&
         problem.batch <= max_vendor_batch &&
         vendor::wins_by_long_columns(
             problem, is_complex(problem.dtype) ? complex_long_columns : real_long_columns);
}

}  // namespace shoal::qr
