#include "linalg/qr/tuning.hpp"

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
/// For entries of 8 bytes, these come first. With pivots, the widest tile's code is too long to run
/// so few times.
constexpr TileRange narrow_tiles[] = {{7, 8, 2}};
constexpr TileRange narrow_pivoted_tiles[] = {{13, 16, 2}, {25, 32, 2}};
/// Where a batch that fills the GPU does better in shared memory all the same, without pivots and
/// with them.
constexpr TileRange untiled_complex64[] = {{13, 16, 0}, {29, 32, 0}};
constexpr TileRange untiled_complex128[] = {{15, 15, 0}, {65, 68, 0}};
constexpr TileRange pivoted_float32[] = {
    {15, 15, 0}, {17, 24, 0}, {33, 43, 0}, {65, 72, 0}, {101, 102, 0}};
constexpr TileRange pivoted_float64[] = {{15, 15, 0}, {65, 80, 0}, {98, 112, 0}};
constexpr TileRange pivoted_complex64[] = {{13, 16, 0}, {28, 31, 0}, {49, 76, 0}};
constexpr TileRange pivoted_complex128[] = {{11, 16, 0}, {21, 33, 0}, {49, 83, 0}};
constexpr PerScalar<std::span<const TileRange>> untiled[] = {
    {{}, {}, untiled_complex64, untiled_complex128},
    {pivoted_float32, pivoted_float64, pivoted_complex64, pivoted_complex128}};
/// In float32 a smaller matrix does better in shared memory.
constexpr std::int64_t min_float32_order = 13;
/// Blocked pivoted QR reads the trailing matrix for each column. Up to this size one team beats it,
/// with nearly all of the matrix on chip.
constexpr std::size_t max_pivoted_bytes = 280000;
/// With more, the segments of a tall panel fill the GPU.
constexpr std::int64_t max_vendor_rows = 12288;
/// With more columns, LAPACK wins however few the rows are.
constexpr std::int64_t lapack_any_rows_cols = 16384;
constexpr PerScalar<strips::Orders> strip_orders{
    {129, 129, 129}, {129, 129, 100}, {129, 129, 115}, {100, 100, 80}};

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  const direct::Needs needs = Task::needs(problem);
  const direct::Tuning tuning = direct::tuning_for(problem, needs, platform, team_limits);
  if (problem.dtype == Dtype::float32 && problem.rows < min_float32_order) return tuning;
  if (problem.batch > direct::few_grids &&
      tile_for(untiled[problem.options.pivoting ? 1 : 0][problem.dtype], needs.lines) >= 0)
    return tuning;
  const direct::Tuning usual = prefer_registers(tuning, problem, needs, platform, usual_tiles);
  if (!problem.options.pivoting)
    return prefer_registers(usual, problem, needs, platform, narrow_tiles);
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
  return blocked::beats_one_team(problem, needs, device.platform, fits_on_chip) ||
         (!problem.options.pivoting &&
          strips::beats_one_team(problem, device_properties(device), strip_orders[problem.dtype]));
}

bool lapack_is_faster(const Problem& problem) {
  const std::int64_t sides = Task::needs(problem).sides;
  if (problem.operation != Operation::apply_q && problem.cols > lapack_any_rows_cols) return true;
  // For the scalar kernel, a complex column costs at least as much as two real ones.
  const std::int64_t real_sides = is_complex(problem.dtype) ? 2 * sides : sides;
  return direct::has_entries(problem, sides, direct::lapack_entries(problem.dtype, real_sides));
}

bool vendor_is_faster(const Problem& problem) {
  if (problem.options.pivoting) return false;
  return vendor::wins(problem, {vendor::Work::qr, vendor::Work::thin_qr, problem.rows}) ||
         (problem.operation == Operation::qr && problem.rows <= max_vendor_rows &&
          vendor::wins_by_long_panels(problem));
}

}  // namespace shoal::qr
