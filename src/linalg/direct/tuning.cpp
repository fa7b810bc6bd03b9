#include "linalg/direct/tuning.hpp"

#include <algorithm>

#include "shoal/threads.hpp"

namespace shoal::direct {
namespace {

// Up to this many lanes, a warp for each scheduler of a large GPU, only the latency of one matrix
// counts.
constexpr std::int64_t few_lanes = 16384;
// A longer panel has enough to do for a whole block.
constexpr std::int64_t max_warp_panel = 256;
// Right-hand sides of up to this size go in chunks of twice as many.
constexpr std::size_t short_line_bytes = 128;
// Up to so many right-hand sides of so few entries need no more lanes than their bytes do.
constexpr std::int64_t tiny_sides = 32;
constexpr std::int64_t tiny_length = 8;
// A part loads or factors its matrix again, so it needs many right-hand sides unless the GPU idles.
struct Parts {
  std::int64_t teams;
  std::int64_t sides;
};
constexpr Parts idle_gpu{few_teams, 8};
constexpr Parts busy_gpu{2048, 512};

int parts_for(std::int64_t batch, std::int64_t sides, Platform platform) {
  const auto parts = [&](Parts rule) {
    return static_cast<int>(
        std::min(rule.teams / std::max<std::int64_t>(batch, 1), sides / rule.sides));
  };
  const int most = platform == Platform::cpu ? cpu_threads() : INT_MAX;
  return std::clamp(std::max(parts(idle_gpu), parts(busy_gpu)), 1, most);
}

}  // namespace

Tuning tuning_for(const Problem& problem, const Needs& needs, Platform platform,
                  const TeamLimits& limits, int fewest_lanes) {
  const std::int64_t longer = std::max(needs.lines, needs.length);
  const std::size_t line_bytes = needs.length * size_of(problem.dtype);
  Tuning tuning;
  tuning.parts = parts_for(problem.batch, needs.sides, platform);
  tuning.chunk_limit = line_bytes <= short_line_bytes ? 256 : 128;
  tuning.warp_panel = longer <= max_warp_panel;

  const std::int64_t chunk = std::min<std::int64_t>(needs.sides / tuning.parts, tuning.chunk_limit);
  const bool many_sides = chunk > (longer <= tiny_length ? tiny_sides : 2 * longer);
  if (needs.lines == needs.length && longer <= max_fixed_order && chunk <= 2 * longer) {
    tuning.storage = Storage::fixed;
  } else if (needs.length < needs.tile_width || needs.length == needs.tile_width + 1) {
    tuning.storage = Storage::entries;  // tiles would be mostly padding
  }
  if (platform == Platform::cpu) return tuning;

  const std::size_t bytes = (needs.lines + chunk) * line_bytes;
  std::int64_t lanes = 1 << (std::ranges::lower_bound(limits, bytes) - limits.begin());
  lanes = std::max<std::int64_t>(lanes, fewest_lanes);
  if (!tuning.warp_panel && bytes > limits.back()) lanes = max_block_size;
  while (many_sides && 2 * lanes < chunk) lanes *= 2;
  const std::int64_t useful = std::min<std::int64_t>(2 * std::max(longer, chunk), 256);
  while (lanes < useful && problem.batch * tuning.parts <= few_lanes / lanes) lanes *= 2;
  tuning.lanes = static_cast<int>(lanes);
  return tuning;
}

Tuning prefer_registers(Tuning tuning, const Problem& problem, const Needs& needs,
                        Platform platform, std::span<const TileRange> ranges) {
  const int tile = tile_for(ranges, needs.lines);
  if (platform == Platform::cpu || tile < 0 || needs.tiles[tile].rows == 0) return tuning;
  tuning.storage = Storage::registers;
  tuning.tile = tile;
  if (problem.batch <= few_grids) tuning.grid_lanes = 32;
  return tuning;
}

std::int64_t lapack_entries(Dtype dtype, std::int64_t sides) {
  if (sides >= 4) return 64;
  return is_complex(dtype) ? 256 : 576;
}

bool has_entries(const Problem& problem, std::int64_t sides, std::int64_t entries) {
  return problem.rows >= 8 && problem.rows * std::max(problem.cols, sides) >= entries;
}

}  // namespace shoal::direct
