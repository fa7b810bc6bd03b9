#include "linalg/cholesky/tuning.hpp"

#include "core/dispatch.hpp"
#include "linalg/blocked/tuning.hpp"
#include "linalg/cholesky/task.hpp"
#include "linalg/strips/tuning.hpp"
#include "linalg/vendor/crossovers.hpp"

namespace shoal::cholesky {
namespace {

/// These and the tiles are for entries of 4, 8 and 16 bytes.
constexpr direct::TeamLimits team_limits[] = {{130, 400, 1300, 2700, 6400, 18000, 45000, 115000},
                                              {130, 400, 1200, 2600, 7300, 18000, 45000, 115000},
                                              {130, 800, 2400, 3600, 14400, 18000, 45000, 115000}};
/// A narrow grid that is not staged stores short runs of a row, so it gains only at orders whose
/// rows are whole sectors of 32 bytes.
constexpr TileRange tiles_4[] = {{25, 32, 0},      {45, 48, 1},   {51, 64, 0},  {65, 96, 1},
                                 {112, 128, 2, 8}, {161, 192, 1}, {209, 256, 2}};
constexpr TileRange tiles_8[] = {{28, 32, 0, 4}, {36, 48, 1, 4}, {52, 60, 0, 4},
                                 {64, 64, 2},    {65, 96, 1},    {97, 128, 2}};
constexpr TileRange tiles_16[] = {
    {18, 24, 1, 2}, {26, 30, 0, 2}, {33, 48, 1}, {57, 64, 0}, {85, 96, 1}};
constexpr std::span<const TileRange> tiles[] = {tiles_4, tiles_8, tiles_16};
/// With a multiprocessor for each matrix, these gain too.
constexpr TileRange tiles_for_few[] = {{129, 192, 1}};
/// Rows that are not whole sectors cost float64 the most, in registers and by strips.
constexpr TileRange untiled_float64[] = {{.first = 81, .last = 95, .step = 2}};
constexpr strips::Orders ragged_float64_orders{150, 193, 129, 128};
/// A few larger matrices do better in blocks, which spread each over the GPU.
constexpr std::int64_t max_order_for_few = 192;
constexpr std::int64_t few_matrices = 16;
constexpr PerScalar<strips::Orders> strip_orders{
    {257, 257, 161, 140}, {150, 193, 129, 100}, {181, 193, 129, 110}, {118, 118, 96, 85}};

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  const direct::Needs needs = Task::needs(problem);
  const std::size_t by_size = size_of(problem.dtype) / 8;
  const direct::Tuning tuning = direct::tuning_for(problem, needs, platform, team_limits[by_size]);
  if (problem.dtype == Dtype::float64 && problem.batch > direct::few_grids &&
      tile_for(untiled_float64, problem.rows) >= 0)
    return tuning;
  if (problem.rows > max_order_for_few && problem.batch < few_matrices) return tuning;
  const direct::Tuning usual = prefer_registers(tuning, problem, needs, platform, tiles[by_size]);
  if (problem.batch > direct::few_teams) return usual;
  return prefer_registers(usual, problem, needs, platform, tiles_for_few);
}

bool may_be_blocked(const Problem& problem) { return !blocked::is_thin(Task::needs(problem)); }

bool is_blocked(const Problem& problem, Device device, bool fits_on_chip) {
  const bool is_ragged = problem.dtype == Dtype::float64 && problem.rows % 4 != 0;
  return blocked::beats_one_team(problem, Task::needs(problem), device.platform, fits_on_chip) ||
         strips::beats_one_team(problem, device_properties(device),
                                is_ragged ? ragged_float64_orders : strip_orders[problem.dtype]);
}

bool lapack_is_faster(const Problem& problem) {
  return direct::has_entries(problem, 0, direct::lapack_entries(problem.dtype));
}

bool vendor_is_faster(const Problem& problem) {
  return vendor::wins(problem, vendor::Work::cholesky);
}

vendor::Tuning vendor_tuning(const Problem& problem) {
  if (problem.batch > 1 && (problem.rows < 512 || problem.batch > 8)) return {.batched = true};
  return vendor::usual_tuning(problem);
}

}  // namespace shoal::cholesky
