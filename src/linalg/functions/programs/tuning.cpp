#include "linalg/functions/programs/tuning.hpp"

#include <algorithm>

#include "core/arena.hpp"

namespace shoal::functions {
namespace {

// The fastest on an H200: see benchmarks/function_tiers.cpp.

constexpr std::int64_t max_entries_for_one_block = std::int64_t{100} * 100;

constexpr int lanes_in_memory = 256;

Tuning in_memory(const Needs& needs, const Problem& problem, const DeviceProperties& device) {
  Tuning tuning{.tier = Tier::in_memory, .lanes = lanes_in_memory};
  if (device.warp_width == 1) {
    tuning.parts = divide_up(device.processors, std::max<std::int64_t>(problem.batch, 1));
    return tuning;
  }
  const StagedShape shape = staged_shape(needs, problem.dtype);
  tuning.tile_rows = shape.rows();
  tuning.tile_cols = shape.cols();
  const std::int64_t tiles = problem.batch * divide_up(problem.rows, tuning.tile_rows) *
                             divide_up(problem.cols, tuning.tile_cols);
  const bool pads_less = divide_up(problem.rows, tuning.tile_rows / 2) % 2 != 0;
  if (pads_less || tiles < 2 * std::int64_t{device.processors}) {
    tuning.lanes /= 2;
    tuning.tile_rows /= 2;
  }
  tuning.parts = device.processors * (max_block_size / tuning.lanes);
  // A large batch goes a few matrices at a time, which then stay in cache.
  tuning.by_parts = 4 * problem.batch <= tuning.parts;
  return tuning;
}

}  // namespace

int stride_for(Tier tier, int rows, std::size_t entry_bytes) {
  if (tier == Tier::in_memory) return static_cast<int>(round_up(rows, 4));
  if (tier != Tier::block || rows <= 4) return rows;
  // The tensor cores' fragments are 4 entries deep, and this spreads them over the banks.
  return static_cast<int>(odd_multiple(rows, entry_bytes < 16 ? 4 : 2));
}

std::size_t slot_bytes(const Needs& needs, const Problem& problem, Tier tier) {
  const std::size_t entry = needs.width * size_of(problem.dtype);
  return round_up((needs.slots * problem.cols + needs.spare_columns) * entry *
                      stride_for(tier, static_cast<int>(problem.rows), entry),
                  workspace_alignment);
}

StagedShape staged_shape(const Needs& needs, Dtype dtype) {
  return {needs.width * (is_complex(dtype) ? 2 : 1),
          needs.width * static_cast<int>(size_of(dtype))};
}

bool needs_many_blocks(const Problem& problem) {
  return problem.rows * problem.cols > max_entries_for_one_block;
}

Tuning tuning_for(const Needs& needs, const Problem& problem, const DeviceProperties& device) {
  const auto n = static_cast<int>(problem.rows);
  if (problem.rows == problem.cols) {
    if (fits_registers(needs, n, size_of(problem.dtype))) return {Tier::registers, 1};
    if (device.warp_width > 1 && group_order_for(needs, n, size_of(problem.dtype)) > 0)
      return {Tier::group};
  }
  if (needs.is_only_large || needs_many_blocks(problem) ||
      !fits(device, slot_bytes(needs, problem, Tier::block)))
    return in_memory(needs, problem, device);
  const int patches = divide_up(problem.rows, 16) * divide_up(problem.cols, 16);
  const int rounds = divide_up(patches, max_block_size / 32);
  return {Tier::block, 32 * divide_up(patches, rounds)};
}

}  // namespace shoal::functions
