#include "linalg/lu/tuning.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "linalg/blocked/tuning.hpp"
#include "linalg/lu/task.hpp"
#include "linalg/strips/tuning.hpp"
#include "linalg/vendor/crossovers.hpp"

namespace shoal::lu {
namespace {

constexpr direct::TeamLimits team_limits{300, 900, 1500, 4600, 8000, 18000, 40000, 115000};
/// For an operation that factors, and entries of 4, 8 and 16 bytes.
constexpr direct::TeamLimits factoring_limits[] = {
    {300, 900, 1950, 4800, 8000, 18000, 34000, 115000},
    {580, 1060, 1950, 4800, 8000, 22100, 40000, 115000},
    {1160, 2500, 2500, 5500, 10400, 31000, 40000, 115000}};
/// A step in registers costs as much for a matrix that leaves most slots empty, so they gain only
/// where it nearly fills them.
constexpr TileRange float32_tiles[] = {
    {13, 16, 0}, {17, 24, 3}, {25, 32, 1}, {64, 64, 2}, {125, 128, 2}};
constexpr TileRange float64_tiles[] = {{9, 12, 3},  {13, 16, 0}, {17, 20, 5},
                                       {21, 32, 1}, {64, 64, 4}, {117, 128, 2}};
constexpr TileRange complex64_tiles[] = {{13, 16, 0}, {118, 128, 2}};
constexpr TileRange complex128_tiles[] = {{12, 16, 0}};
constexpr PerScalar<std::span<const TileRange>> tiles{float32_tiles, float64_tiles, complex64_tiles,
                                                      complex128_tiles};
/// Where the registers' few lanes lose more on right-hand sides than they gain on the factors: on
/// several, and on one.
constexpr TileRange untiled_inverses[] = {{17, 18}};
constexpr TileRange float32_solves[] = {{13, 15}, {17, 20}, {25, 28}};
constexpr TileRange float64_solves[] = {{9, 9}, {17, 26}};
constexpr TileRange complex_solves[] = {{12, 13}};
constexpr PerScalar<std::span<const TileRange>> untiled_solves{float32_solves, float64_solves,
                                                               complex_solves, complex_solves};
/// In a small batch, a lane for each row is quickest. Above those only a large matrix gains.
constexpr TileRange tiles_for_few[] = {{9, 32, 1}};
constexpr std::int64_t max_order_by_rows = 32;
constexpr std::int64_t min_grid_order_for_few = 65;
/// A larger triangle leaves too little room on chip for its right-hand sides.
constexpr std::size_t max_whole_triangle_bytes = 140000;
/// From this number, right-hand sides are updated by matrix products.
constexpr std::int64_t many_sides = 32;
/// From these entries, a CPU's LAPACK factors faster.
constexpr PerScalar<std::int64_t> lapack_factor_entries{320, 320, 170, 170};
constexpr PerScalar<strips::Orders> strip_orders{
    {129, 185, 135, 125}, {129, 165, 120, 95}, {129, 170, 120, 120}, {118, 118, 90, 85}};
/// One team also scales and solves in the same launch: for at most one right-hand side, and for
/// more.
constexpr PerScalar<strips::Orders> solving_strip_orders{
    {145, 240, 162, 162}, {135, 170, 117, 117}, {145, 170, 118, 118}, {118, 118, 83, 83}};
constexpr PerScalar<strips::Orders> inverting_strip_orders{
    {240, 240, 170, 170}, {165, 165, 135, 120}, {165, 165, 165, 130}, {118, 118, 118, 96}};

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  const direct::Needs needs = Task::needs(problem);
  const auto entry_bytes = static_cast<int>(size_of(problem.dtype));
  // With entries of 8 bytes or more, a GPU is faster without tiles than with a third that has one
  // column.
  const bool ragged = platform != Platform::cpu && factors(problem) && needs.sides <= 1 &&
                      entry_bytes > 4 && needs.length == 2 * needs.tile_width + 1;
  direct::Tuning tuning = direct::tuning_for(
      problem, needs, platform, factors(problem) ? factoring_limits[entry_bytes / 8] : team_limits,
      ragged ? entry_bytes / 4 : 1);
  if (ragged) tuning.storage = Storage::entries;
  // Those lanes are too few for more right-hand sides.
  if (needs.sides > problem.rows) return tuning;
  const std::span<const TileRange> untiled =
      needs.sides > 1 ? untiled_inverses : untiled_solves[problem.dtype];
  const bool is_untiled = needs.sides > 0 && tile_for(untiled, problem.rows) >= 0;
  const direct::Tuning usual =
      is_untiled ? tuning
                 : prefer_registers(tuning, problem, needs, platform, tiles[problem.dtype]);
  if (problem.batch > direct::few_grids || problem.rows >= min_grid_order_for_few) return usual;
  if (problem.rows > max_order_by_rows || needs.sides > blocked::Tuning{}.few_sides) return tuning;
  return prefer_registers(usual, problem, needs, platform, tiles_for_few);
}

bool may_be_blocked(const Problem& problem) { return !blocked::is_thin(Task::needs(problem)); }

bool is_blocked(const Problem& problem, Device device, bool fits_on_chip) {
  if (blocked::beats_one_team(problem, Task::needs(problem), device.platform, fits_on_chip))
    return true;
  if (factors(problem)) {
    const auto& solving =
        Task::needs(problem).sides > 1 ? inverting_strip_orders : solving_strip_orders;
    const auto& orders = problem.operation == Operation::lu_factor ? strip_orders : solving;
    return strips::beats_one_team(problem, device_properties(device), orders[problem.dtype]);
  }
  const std::size_t bytes = problem.rows * problem.cols * size_of(problem.dtype);
  return problem.right_hand_sides <= blocked::Tuning{}.few_sides ||
         (bytes > max_whole_triangle_bytes && problem.batch >= direct::few_teams);
}

bool lapack_is_faster(const Problem& problem) {
  const std::int64_t sides = Task::needs(problem).sides;
  std::int64_t entries = direct::lapack_entries(problem.dtype, sides);
  if (factors(problem)) entries = std::min(entries, lapack_factor_entries[problem.dtype]);
  return direct::has_entries(problem, sides, entries);
}

bool vendor_is_faster(const Problem& problem) {
  return vendor::wins(problem, {vendor::Work::lu, vendor::Work::thin_lu, problem.rows}) ||
         vendor::wins_by_long_columns(problem, vendor::Work::lu);
}

bool vendor_substitution_is_faster(const Problem& problem) {
  const bool few = Task::needs(problem).sides < many_sides;
  return vendor::wins(problem, few ? vendor::Work::few_sides : vendor::Work::many_sides);
}

}  // namespace shoal::lu
