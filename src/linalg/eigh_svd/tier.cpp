#include "linalg/eigh_svd/tier.hpp"

#include <algorithm>
#include <bit>

#include "core/arena.hpp"
#include "linalg/eigh_svd/update.hpp"
#include "operation/tier_text.hpp"

namespace shoal::eigh_svd {
namespace {

/// A small team's sorting permutation has one byte for each index.
constexpr std::int64_t max_iteration_order = 255;

/// If `spread`, an odd number of packets, which avoids bank conflicts between neighbouring columns.
std::size_t column_bytes(const Problem& problem, std::int64_t rows, bool spread) {
  const std::size_t bytes = rows * size_of(problem.dtype);
  return spread ? odd_multiple(bytes, packet_bytes) : round_up(bytes, packet_bytes);
}

std::size_t sides(const Problem& problem) { return problem.operation == Operation::svd ? 2 : 1; }

Layout jacobi_layout(const Problem& problem) {
  const auto n = static_cast<std::size_t>(problem.cols);
  const std::size_t element = size_of(problem.dtype);
  const std::size_t matrices = problem.options.vectors ? sides(problem) : 1;
  const std::size_t real_bytes = size_of(real_dtype(problem.dtype));
  Layout layout;
  layout.stride = layout.right_stride = static_cast<int>(n);
  layout.right = static_cast<std::int64_t>(n * n * element);
  layout.bytes = static_cast<std::int64_t>(odd_multiple(matrices * n * n * element, element));
  layout.scalar_bytes = static_cast<int>(odd_multiple(n * real_bytes, real_bytes));
  return layout;
}

Layout iteration_layout(const Problem& problem, int lanes) {
  const auto n = static_cast<std::size_t>(problem.cols);
  const std::size_t element = size_of(problem.dtype);
  const std::size_t real_bytes = size_of(real_dtype(problem.dtype));
  const std::size_t column = column_bytes(problem, problem.rows, lanes > 1);
  const std::size_t right_column = column_bytes(problem, problem.cols, lanes > 1);
  Layout layout;
  Arena arena;
  layout.stride = static_cast<int>(column / element);
  layout.right_stride = static_cast<int>(right_column / element);
  arena.take(column * left_cols(problem), packet_bytes);
  // With a V, the reduction needs no vector, and only the order of the values takes its place.
  const bool has_right = sides(problem) == 2 && problem.options.vectors;
  if (has_right) layout.right = arena.take(right_column * n, packet_bytes);
  layout.vector =
      arena.take(has_right ? n : column_bytes(problem, problem.cols, false), packet_bytes);
  layout.bytes = static_cast<std::int64_t>(staggered(arena.size(), lanes, packet_bytes));
  const std::size_t spare = std::max(sides(problem) * element, lanes > 1 ? 2 * real_bytes : 0);
  layout.scalar_bytes = static_cast<int>(odd_multiple(n * (2 * real_bytes + spare), element));
  return layout;
}

Layout divide_layout(const Problem& problem, bool spread, bool with_strip,
                     int spilled_columns = 0) {
  const auto n = static_cast<std::size_t>(problem.cols);
  const std::size_t element = size_of(problem.dtype);
  const std::size_t column = column_bytes(problem, problem.rows, spread);
  const std::size_t merge_bytes = is_single_precision(problem.dtype)
                                      ? MergeArrays<float>::bytes_per_index
                                      : MergeArrays<double>::bytes_per_index;
  Layout layout;
  Arena arena;
  layout.stride = static_cast<int>(column / element);
  layout.spilled_columns = spilled_columns;
  arena.take(column * (n - spilled_columns), packet_bytes);
  layout.vector = arena.take(column_bytes(problem, problem.cols, false), packet_bytes);
  layout.tau = arena.take(sides(problem) * n * element, element);
  layout.merges = arena.take(n * merge_bytes, packet_bytes);
  if (with_strip && problem.options.vectors) {
    layout.strip = arena.take(n * strip_packets(element) * packet_bytes, packet_bytes);
  }
  layout.bytes = static_cast<std::int64_t>(round_up(arena.size(), workspace_alignment));
  return layout;
}

/// Keeps the small arrays on chip if they fit, and the matrix's last columns too if that is most of
/// them. Fewer would do less good than the cache that they displace.
Layout spilled_layout(const Problem& problem, std::size_t on_chip_bytes, bool with_strip) {
  const auto n = static_cast<int>(problem.cols);
  const auto arrays = static_cast<std::size_t>(divide_layout(problem, true, with_strip, n).bytes);
  if (arrays > on_chip_bytes) {
    Layout layout = divide_layout(problem, false, true);
    layout.on_chip = false;
    return layout;
  }
  const auto fitting = static_cast<int>(std::min<std::size_t>(
      (on_chip_bytes - arrays) / column_bytes(problem, problem.rows, true), n - 1));
  return divide_layout(problem, true, with_strip, 2 * fitting >= n ? n - fitting : n);
}

/// Completes `tier` with the smallest grid of the tuning's tile, if the device can have it.
bool try_registers(const Problem& problem, const DeviceProperties& device, const Tuning& tuning,
                   Tier& tier) {
  const std::size_t element = size_of(problem.dtype);
  const RegisterTile tile = register_tiles(element)[tuning.tile];
  Job& job = tier.job;
  job.tile = tuning.tile;
  job.col_lanes =
      tile.col_lanes(job.cols, std::max({tuning.grid_lanes, job.cols, device.warp_width}));
  if (job.col_lanes == 0) return false;
  const int lanes = tile.lanes(job.col_lanes);
  const int relays = lanes / device.warp_width * tile.column_bytes(job.col_lanes, element);
  job.layout = divide_layout(problem, true, false);
  job.layout.bytes = std::max(job.layout.bytes, job.layout.merges + relays);
  if (!fits(device, job.layout.bytes)) return false;
  job.method = Method::divide_in_registers;
  tier.shape = choose_team(device, lanes, job.layout.bytes, 1);
  return true;
}

std::string describe_method(Method method, bool qr_first) {
  const std::string after = qr_first ? " after QR" : "";
  switch (method) {
    case Method::jacobi:
      return "Jacobi in registers" + after;
    case Method::iteration:
      return "QR iteration on chip" + after;
    case Method::iteration_in_registers:
      return "reduction in registers, QR iteration on chip" + after;
    case Method::divide_on_chip:
      return "divide and conquer on chip" + after;
    case Method::divide_in_registers:
      return "reduction in registers, divide and conquer on chip" + after;
    case Method::divide_in_memory:
      return "divide and conquer in device memory" + after;
  }
  no_such_value("method");
}

}  // namespace

Tier choose_tier(const Problem& problem, const DeviceProperties& device, const Tuning& tuning,
                 bool has_workspace) {
  const auto n = static_cast<int>(problem.cols);
  const int width = device.warp_width;
  Tier tier;
  Job& job = tier.job;
  job.rows = static_cast<int>(problem.rows);
  job.cols = n;
  job.left_cols = static_cast<int>(left_cols(problem));
  job.vectors = problem.options.vectors;
  job.step_limit = tuning.step_limit;
  job.tensor_cores = device.fp64_tensor_cores;

  const auto try_crew = [&](Method method, int lanes, const Layout& layout) {
    const auto shape = choose_crew(device, lanes, layout.bytes + layout.scalar_bytes);
    if (!shape) return false;
    job.method = method;
    tier.shape = *shape;
    job.layout = layout;
    return true;
  };
  if (tuning.method == Method::jacobi && job.rows == n && n >= min_jacobi_order &&
      n <= max_jacobi_order && try_crew(Method::jacobi, 1, jacobi_layout(problem))) {
    return tier;
  }
  if (tuning.method == Method::iteration_in_registers && job.rows == n && width > 1) {
    const RegisterTile tile = register_tiles(size_of(problem.dtype))[0];
    job.col_lanes = tile.col_lanes(n, std::max(tuning.lanes, 2));
    const int lanes = tile.lanes(job.col_lanes);
    if (lanes > 0 && lanes <= width &&
        try_crew(tuning.method, lanes, iteration_layout(problem, lanes))) {
      // Registers leave room for a multiple of four warps.
      tier.shape.teams_per_block =
          static_cast<int>(std::bit_floor<unsigned>(tier.shape.teams_per_block));
      return tier;
    }
  }
  if (shares_a_warp(tuning.method) && n <= max_iteration_order &&
      fits(device, problem.rows * job.left_cols)) {
    for (int lanes = std::min(tuning.lanes, width); lanes <= width; lanes *= 2) {
      if (try_crew(Method::iteration, lanes, iteration_layout(problem, lanes))) return tier;
    }
  }

  const auto block_of = [&](int least) {
    return choose_team(device, std::max(least, width), 0, 1).lanes;
  };
  if (tuning.method == Method::divide_in_registers && job.rows == n && width > 1 &&
      try_registers(problem, device, tuning, tier)) {
    return tier;
  }
  if (tuning.method != Method::divide_in_memory || !has_workspace) {
    // The second try saves on-chip memory: no padding against bank conflicts, and no strip if there
    // can be a lane for each column.
    for (const bool roomy : {true, false}) {
      const int lanes = block_of(roomy ? tuning.lanes : std::max(tuning.lanes, n));
      job.layout = divide_layout(problem, roomy && width > 1, n > lanes);
      if (!fits(device, job.layout.bytes)) continue;
      job.method = Method::divide_on_chip;
      tier.shape = choose_team(device, lanes, job.layout.bytes, 1);
      return tier;
    }
  }
  if (!has_workspace) fail_to_fit(problem, device);
  const int lanes = block_of(tuning.lanes);
  job.layout = spilled_layout(
      problem, std::min(tuning.on_chip_limit, device.on_chip_bytes - block_exchange_bytes),
      n > lanes);
  job.method = Method::divide_in_memory;
  tier.shape = choose_team(device, lanes, job.layout.on_chip ? job.layout.bytes : 0, 1);
  return tier;
}

std::size_t memory_needed(const Problem& problem) {
  return divide_layout(problem, false, true).bytes;
}

bool has_workspace(const Problem& problem, const Tuning& tuning) {
  const auto entries = static_cast<std::size_t>(problem.rows * problem.cols);
  return entries * size_of(problem.dtype) > tuning.workspace_free_bytes;
}

std::string describe_tier(int lanes, Method method, bool qr_first) {
  return describe_team(lanes) + describe_method(method, qr_first);
}

std::string describe_tier(Device device, const Tier& tier, bool qr_first) {
  return describe_team(tier.shape.lanes, device.platform) +
         describe_method(tier.job.method, qr_first);
}

}  // namespace shoal::eigh_svd
