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
/// The same with several right-hand sides.
constexpr direct::TeamLimits solving_limits[] = {
    {380, 810, 1600, 4100, 7600, 17000, 34000, 115000},
    {410, 1100, 2100, 4600, 9500, 21000, 40000, 115000},
    {490, 960, 2400, 5800, 14000, 34000, 40000, 115000}};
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
/// Where registers lose all the same, by an operation's right-hand sides.
struct Untiled {
  TileRange none[2];
  TileRange few[3];  ///< for up to half of the rows
  TileRange many[1];
};
constexpr PerScalar<Untiled> untiled{
    {.none = {{13, 14}, {17, 18}}, .few = {{13, 15}, {17, 20}, {25, 30}}, .many = {{17, 18}}},
    {.none = {{9, 9}}, .few = {{9, 9}, {17, 28}}, .many = {{18, 20}}},
    {.none = {}, .few = {{13, 13}}, .many = {}},
    {.none = {{12, 12}}, .few = {{12, 12}}, .many = {}}};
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
    {145, 240, 162, 162}, {135, 170, 117, 117}, {145, 170, 118, 118}, {118, 118, 85, 85}};
constexpr PerScalar<strips::Orders> inverting_strip_orders{
    {240, 240, 170, 170}, {165, 165, 135, 120}, {165, 165, 165, 130}, {118, 118, 118, 96}};
constexpr PerScalar<vendor::LongColumns> long_columns{
    {0.3, 0.38, 0.55, 1.75}, {0.11, 0.19, 0.4, 1.4}, {0.085, 0.24, 0.3, 1.25}, {0, 0, 0.09, 0.45}};
/// One tall complex128 matrix is behind the vendor's even while its columns are pipelined.
constexpr std::int64_t vendor_complex128_rows = 3400;
constexpr std::int64_t min_vendor_cols = 128;

/// Whether a GPU is faster without tiles than with a last one that has one column.
bool is_ragged(const Problem& problem, const direct::Needs& needs) {
  if (!factors(problem) || problem.dtype == Dtype::float32) return false;
  if (needs.length == 2 * needs.tile_width + 1) return needs.sides <= needs.length;
  return needs.length == 4 * needs.tile_width + 1 && needs.lines == needs.length &&
         is_complex(problem.dtype) && needs.sides <= 1;
}

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  const direct::Needs needs = Task::needs(problem);
  const auto entry_bytes = static_cast<int>(size_of(problem.dtype));
  const bool ragged = platform != Platform::cpu && is_ragged(problem, needs);
  const auto& limits = needs.sides > 1 ? solving_limits : factoring_limits;
  direct::Tuning tuning = direct::tuning_for(
      problem, needs, platform, factors(problem) ? limits[entry_bytes / 8] : team_limits,
      ragged ? entry_bytes / 4 : 1);
  if (ragged) tuning.storage = Storage::entries;
  // A grid has too few lanes for more right-hand sides.
  if (needs.sides > problem.rows) return tuning;
  std::span<const TileRange> orders = untiled[problem.dtype].none;
  if (needs.sides > 0) orders = untiled[problem.dtype].few;
  if (2 * needs.sides > problem.rows) orders = untiled[problem.dtype].many;
  const bool is_untiled = equilibrates(problem) && tile_for(orders, problem.rows) >= 0;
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
  const bool is_tall_complex128 =
      problem.dtype == Dtype::complex128 && problem.batch == 1 && problem.cols > min_vendor_cols &&
      problem.rows >= std::max(vendor_complex128_rows, 2 * problem.cols);
  return is_tall_complex128 ||
         vendor::wins(problem, {vendor::Work::lu, vendor::Work::thin_lu, problem.rows}) ||
         vendor::wins_by_long_columns(problem, long_columns[problem.dtype]);
}

bool vendor_substitution_is_faster(const Problem& problem) {
  const bool few = Task::needs(problem).sides < many_sides;
  return vendor::wins(problem, few ? vendor::Work::few_sides : vendor::Work::many_sides);
}

}  // namespace shoal::lu
