#include "linalg/least_squares/by_qr/layout.hpp"

#include <algorithm>

#include "core/arena.hpp"
#include "linalg/least_squares/plan.hpp"
#include "operation/workspace.hpp"
#include "team/packets.hpp"

namespace shoal::least_squares {
namespace {

QrLayout lay_out(const Problem& problem, std::size_t length, std::size_t sides, bool refines) {
  const auto lines = static_cast<std::size_t>(short_side(problem));
  const std::size_t element = size_of(problem.dtype);
  const std::size_t real = size_of(real_dtype(problem.dtype));
  const std::size_t line =
      odd_multiple(round_up(length, tile_width(is_complex(problem.dtype))) * element, packet_bytes);
  Arena arena;
  const auto take = [&](std::size_t count, std::size_t size) {
    return static_cast<int>(arena.take(count * size, size));
  };
  QrLayout layout;
  layout.stride = static_cast<int>(line / element);
  layout.spare_stride = static_cast<int>((2 * lines + (refines ? length : 0)) | 1U);
  arena.take((lines + sides) * line, packet_bytes);
  layout.tau = take(lines, element);
  layout.spare = take(sides * layout.spare_stride, element);
  layout.weights = take(lines, real);
  layout.peaks = take(lines + sides, real);
  layout.exponents = take(lines + sides, sizeof(int));
  layout.bytes = static_cast<int>(round_up(arena.size(), packet_bytes));
  return layout;
}

bool may_refine(const Problem& problem) { return problem.rows > problem.cols && problem.cols > 1; }

}  // namespace

bool is_small(const Problem& problem) {
  const std::size_t entries = problem.rows * problem.cols;
  return entries * size_of(problem.dtype) <= max_workspace_free_bytes &&
         lay_out(problem, long_side(problem), 1, may_refine(problem)).bytes <= max_small_bytes;
}

bool is_refined(const Problem& problem) { return may_refine(problem) && is_small(problem); }

int rows_that_fit(const Problem& problem, std::size_t bytes) {
  const std::size_t sides = std::min<std::int64_t>(problem.right_hand_sides, 4);
  const std::size_t row = (short_side(problem) + sides) * size_of(problem.dtype);
  const std::size_t rest = lay_out(problem, 8, sides, false).bytes;  // with the lines' padding
  return bytes > rest ? static_cast<int>((bytes - rest) / row) : 0;
}

std::optional<QrJob> choose_job(const Problem& problem, Device where, const QrTuning& tuning,
                                int length, int segments) {
  const DeviceProperties device = device_properties(where);
  const int rows = divide_up(length, segments);
  QrJob job;
  job.wide = problem.rows < problem.cols;
  job.length = length;
  job.lines = static_cast<int>(short_side(problem));
  job.segments = segments;
  job.sides = static_cast<int>(problem.right_hand_sides);
  job.refines = segments == 1 && length == problem.rows && is_refined(problem);
  job.refines_always = job.refines && device.warp_width == 1 && length > longest_plain_sum;
  job.rtol = rtol_of(problem);
  job.batch = problem.batch;
  if (!fits(device, size_of(problem.dtype) * rows * job.lines)) return std::nullopt;

  const direct::Tuning team =
      tuning.team.value_or(team_for(problem, where.platform, rows, segments));
  job.warp_panel = team.warp_panel;
  int lanes = std::min(team.lanes, device.warp_width == 1 ? 1 : max_block_size);
  int most = std::min(team.chunk_limit, divide_up(job.sides, team.parts));
  for (;;) {
    job.parts = most > 0 ? divide_up(job.sides, most) : 1;
    job.part_sides = divide_up(job.sides, job.parts);
    // The teams of a warp load neighbouring matrices together.
    if (job.parts > 1 || segments > 1) lanes = std::max(lanes, device.warp_width);
    job.layout = lay_out(problem, rows, job.part_sides, job.refines);
    if (lanes < device.warp_width)
      job.layout.bytes = static_cast<int>(staggered(job.layout.bytes, lanes, packet_bytes));
    if (const auto shape = choose_lockstep(device, lanes, job.layout.bytes)) {
      job.shape = *shape;
      return job;
    }
    if (lanes < device.warp_width) {
      lanes *= 2;
    } else if (job.part_sides > 1) {
      most = job.part_sides - 1;
    } else {
      return std::nullopt;
    }
  }
}

}  // namespace shoal::least_squares
