#include "linalg/direct/tier.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/arena.hpp"
#include "operation/tier_text.hpp"
#include "platform/team_shape.hpp"
#include "team/packets.hpp"

namespace shoal::direct {
namespace {

/// This many right-hand sides get room on chip before the matrix does.
constexpr int few_sides = 16;

/// The size of the fewest equal chunks, of at most `most` lines, that cover a part.
int even_chunk(const Job& job, int most) {
  return job.part_lines > 0 ? divide_up(job.part_lines, divide_up(job.part_lines, most)) : 0;
}

/// With `spread`, the stride is padded to avoid bank conflicts.
Layout lay_out(Dtype dtype, const Needs& needs, bool tiled, bool spread, std::int64_t chunk_lines) {
  const std::size_t element = size_of(dtype);
  const std::size_t unit = tiled ? packet_bytes : element;
  std::size_t line = round_up(needs.length, tiled ? needs.tile_width : 1) * element;
  if (spread && line > 0) line = odd_multiple(line, unit);
  Layout layout;
  Arena arena;
  layout.stride = static_cast<int>(line / element);
  arena.take(needs.lines * line, unit);
  layout.chunk = arena.take(chunk_lines * line, unit);
  layout.scalars = arena.take(needs.scalar_bytes, element);
  layout.indices = arena.take(needs.indices * sizeof(int), sizeof(int));
  layout.bytes = static_cast<std::int64_t>(round_up(arena.size(), unit));
  return layout;
}

bool has_far_chunk(Dtype dtype, const Needs& needs, const Tuning& tuning) {
  return needs.length * size_of(dtype) > tuning.workspace_free_bytes / 4;
}

Layout spilled_layout(Dtype dtype, const Needs& needs, const Tuning& tuning) {
  return lay_out(dtype, needs, true, true, has_far_chunk(dtype, needs, tuning) ? needs.sides : 0);
}

/// Fills in the rest of `job` if its storage and chunk fit on chip.
std::optional<TeamShape> try_on_chip(Dtype dtype, const Needs& needs,
                                     const DeviceProperties& device, int lanes, bool roomy,
                                     Job& job) {
  const bool tiled = job.storage == Storage::tiles;
  job.layout = lay_out(dtype, needs, tiled, roomy && lanes > 1, job.chunk_lines);
  const std::size_t unit = tiled ? packet_bytes : size_of(dtype);
  if (lanes < device.warp_width)
    job.layout.bytes = static_cast<std::int64_t>(staggered(job.layout.bytes, lanes, unit));
  return choose_lockstep(device, lanes, job.layout.bytes);
}

/// The smallest grid of the tuning's tile that holds the matrix, if the device can have it.
std::optional<Launch> try_registers(Dtype dtype, const Needs& needs, const DeviceProperties& device,
                                    const Tuning& tuning, Job job) {
  const RegisterTile tile = needs.tiles[tuning.tile];
  job.storage = Storage::registers;
  job.tile = tuning.tile;
  job.col_lanes = tile.col_lanes(job.lines, tuning.grid_lanes, job.length - job.lines);
  if (job.col_lanes == 0 || device.warp_width == 1 || job.parts > 1) return std::nullopt;
  const int lanes = tile.lanes(job.col_lanes);
  Layout& layout = job.layout;
  Needs padded = needs;
  padded.length = job.lines + tile.rows_below(job.col_lanes);
  if (tile.staged) layout = lay_out(dtype, padded, true, true, job.chunk_lines);
  layout.relays = layout.bytes;
  if (!tile.whole_rows) {
    layout.bytes += 2 * tile.column_bytes(job.col_lanes, size_of(dtype)) +
                    tile.row_bytes(job.col_lanes, size_of(dtype));
  }
  // All the lanes that have whole rows read the same packet.
  if (lanes < device.warp_width) {
    layout.bytes = static_cast<std::int64_t>(
        staggered(layout.bytes, tile.whole_rows ? 1 : lanes, packet_bytes));
  }
  auto shape = choose_lockstep(device, lanes, layout.bytes);
  if (!shape) return std::nullopt;
  // Registers leave room for a multiple of four warps, which blocks of three or five do not fill.
  shape->teams_per_block = static_cast<int>(std::bit_floor<unsigned>(shape->teams_per_block));
  return Launch{*shape, job};
}

std::optional<Launch> try_packed(Dtype dtype, Needs needs, const DeviceProperties& device,
                                 const Tuning& tuning, Job job) {
  if (needs.packed_bytes == 0 || device.warp_width == 1) return std::nullopt;
  needs.lines = 0;
  job.storage = Storage::packed;
  Layout& layout = job.layout = lay_out(dtype, needs, true, false, 0);
  for (std::int64_t* offset : {&layout.scalars, &layout.indices, &layout.bytes})
    *offset += needs.packed_bytes;
  const auto shape =
      choose_lockstep(device, std::max(tuning.lanes, device.warp_width), layout.bytes);
  if (!shape) return std::nullopt;
  return Launch{*shape, job};
}

/// The matrix goes to the workspace, but for the last lines that fit on chip beside the chunk. The
/// workspace holds one copy of it, so there is only one part.
Launch spill(Dtype dtype, const Needs& needs, const DeviceProperties& device, const Tuning& tuning,
             Job job) {
  job.storage = Storage::spilled;
  job.layout = spilled_layout(dtype, needs, tuning);
  job.far_chunk = has_far_chunk(dtype, needs, tuning);
  job.parts = 1;
  job.part_lines = job.sides;
  const std::size_t room = device.on_chip_bytes - exchange_bytes(max_block_size, 32);
  const std::size_t line = std::max<std::size_t>(job.layout.stride * size_of(dtype), 1);
  const auto lines_in = [&](std::size_t bytes) { return static_cast<int>(bytes / line); };
  job.chunk_lines =
      even_chunk(job, std::min({tuning.chunk_limit, few_sides, std::max(lines_in(room), 1)}));
  const int chunk = job.far_chunk ? 0 : job.chunk_lines;
  const int spare =
      std::min(lines_in(room) - chunk, lines_in(std::min(room, tuning.on_chip_limit)));
  // Shared memory is taken from the L1 cache, which does more good than under half of the lines.
  const bool keeps_lines = 2 * spare >= job.lines || tuning.on_chip_limit < room;
  const int near = keeps_lines ? std::min(spare, job.lines) : 0;
  job.far_lines = job.lines - near;
  // On a CPU, the bytes on chip serve as the estimate of the work per matrix.
  const std::size_t bytes = device.warp_width == 1 ? room : (chunk + near) * line;
  const int lanes = std::max(tuning.lanes, device.warp_width);
  return {choose_lockstep(device, lanes, bytes).value_or(TeamShape{}), job};
}

}  // namespace

std::size_t workspace_needed(Dtype dtype, const Needs& needs, const Tuning& tuning) {
  const std::size_t matrix = needs.lines * needs.length * size_of(dtype);
  const std::size_t all =
      lay_out(dtype, needs, false, false, std::min<std::int64_t>(needs.sides, 1)).bytes;
  const bool fits =
      matrix <= tuning.workspace_free_bytes && all <= tuning.workspace_free_bytes / 4 * 5;
  return fits ? 0 : spilled_layout(dtype, needs, tuning).bytes;
}

Launch choose_launch(const Problem& problem, const Needs& needs, const DeviceProperties& device,
                     const Tuning& tuning) {
  const Dtype dtype = problem.dtype;
  const int width = device.warp_width;
  const bool has_workspace = workspace_needed(dtype, needs, tuning) > 0;
  Job job;
  job.lines = static_cast<int>(needs.lines);
  job.length = static_cast<int>(needs.length);
  job.sides = static_cast<int>(needs.sides);
  job.part_lines = divide_up(job.sides, tuning.parts);
  job.parts = job.sides > 0 ? divide_up(job.sides, job.part_lines) : 1;
  job.chunk_lines = even_chunk(job, tuning.chunk_limit);
  job.warp_panel = tuning.warp_panel;
  if (tuning.storage == Storage::spilled && has_workspace)
    return spill(dtype, needs, device, tuning, job);

  if (tuning.storage == Storage::fixed && job.lines == job.length && job.lines >= min_fixed_order &&
      job.lines <= max_fixed_order && job.parts == 1) {
    Job fixed = job;
    fixed.storage = Storage::fixed;
    fixed.chunk_lines = std::min(job.chunk_lines, job.lines);
    if (const auto shape = try_on_chip(dtype, needs, device, 1, false, fixed))
      return {*shape, fixed};
  }
  if (tuning.storage == Storage::registers) {
    if (const auto found = try_registers(dtype, needs, device, tuning, job)) return *found;
  }
  if (tuning.storage == Storage::packed) {
    if (const auto found = try_packed(dtype, needs, device, tuning, job)) return *found;
  }
  // The second try drops all padding.
  for (const bool roomy : {true, false}) {
    Job trial = job;
    const bool tiled = tuning.storage != Storage::fixed && tuning.storage != Storage::entries;
    trial.storage = roomy && tiled ? Storage::tiles : Storage::entries;
    int lanes = width == 1 ? 1 : std::max(tuning.lanes, job.parts > 1 ? width : 1);
    for (;;) {
      if (const auto shape = try_on_chip(dtype, needs, device, lanes, roomy, trial))
        return {*shape, trial};
      if (lanes < width) {
        lanes *= 2;
      } else if (trial.chunk_lines > (has_workspace ? 2 * few_sides : 1)) {
        trial.chunk_lines = even_chunk(job, trial.chunk_lines - 1);
      } else {
        break;
      }
    }
    if (has_workspace) return spill(dtype, needs, device, tuning, job);
  }
  fail_to_fit(problem, device);
}

}  // namespace shoal::direct
