// The tiers of Cholesky, LU, QR and their solves.
#include <algorithm>
#include <cmath>

#include "api/tuned_plans.hpp"
#include "core/arena.hpp"
#include "support/vendor_routes.hpp"

namespace shoal::test {
namespace {

/// Of the columns that are read.
std::size_t matrix_bytes(const Problem& problem) {
  const bool applies = problem.operation == Operation::apply_q;
  return problem.rows * (applies ? problem.reflectors : problem.cols) * size_of(problem.dtype);
}

void add_tiers(std::vector<Route>& list, const Route& table) {
  const auto add = [&](const std::string& name) -> Route& {
    list.push_back(table);
    list.back().name += "_" + name;
    return list.back();
  };
  const auto force = [&](const std::string& name, const direct::Tuning& tuning) {
    add(name + "_" + std::to_string(tuning.lanes)).direct_tuning = [=](const Problem&) {
      return tuning;
    };
  };
  const auto spill = [&](const std::string& name, direct::Tuning tuning, bool keeps_half,
                         bool keeps_sides) {
    tuning.storage = Storage::spilled;
    add(name).direct_tuning = [=](const Problem& problem) {
      direct::Tuning result = tuning;
      result.on_chip_limit = keeps_half ? matrix_bytes(problem) * 2 / 3 : 0;
      result.workspace_free_bytes = keeps_sides ? matrix_bytes(problem) - 1 : 0;
      return result;
    };
  };
  const bool on_cpu = table.device.platform == Platform::cpu;
  const int warp = warp_width(table);
  const auto warps = [&](int count) { return on_cpu ? 1 : count * warp; };

  add("table");
  add_vendor_route(list, table);
  add_simd_routes(list, table);
  if (on_cpu) add("lapack").backend = Backend::vendor;
  force("fixed", {.storage = Storage::fixed});
  for (const int lanes : {1, 4, 16, 32, 64, 128}) {
    // Wide warps leave out the teams that only repeat what narrow ones show.
    if (lanes > warps(2) || (warp == 64 && (lanes == 1 || lanes == 16))) continue;
    force("entries", {.storage = Storage::entries, .lanes = lanes});
    force("tiles", {.lanes = lanes});
  }
  force("entries_in_chunks", {Storage::entries, std::min(warp, 8), true, 2});
  force("tiles_in_parts", {.lanes = warp, .chunk_limit = 4, .parts = 3});
  if (!on_cpu) {
    // The smallest grid, and one of several warps.
    for (int tile = 0; tile < std::ssize(RegisterTiles{}); ++tile) {
      for (const int grid_lanes : {1, warps(2)}) {
        if (emulated() && (tile + warp / 32) % 2 == static_cast<int>(grid_lanes > 1)) continue;
        const direct::Tuning tuning{
            .storage = Storage::registers, .lanes = warp, .tile = tile, .grid_lanes = grid_lanes};
        add("registers_" + std::to_string(tile) + "_" + std::to_string(grid_lanes)).direct_tuning =
            [=](const Problem&) { return tuning; };
      }
    }
    force("tiles_in_chunks", {.lanes = warps(3), .chunk_limit = 5});
    force("tiles_block_panel", {.lanes = warps(4), .warp_panel = false, .parts = 2});
  }
  spill("spilled_wholly", {.lanes = warp, .chunk_limit = 4}, false, true);
  spill("spilled_partly", {.lanes = warps(2)}, true, true);
  spill("spilled_with_sides", {.lanes = warps(2), .warp_panel = false}, false, false);
  spill("spilled_partly_with_sides", {.lanes = warps(3), .chunk_limit = 3}, true, false);
  const auto cut = [&](const std::string& name, const blocked::Tuning& tuning) {
    add(name).blocked = [=](const Problem& problem, Device device) {
      return factorization_of(problem).plan_blocked(problem, device, tuning);
    };
  };
  cut("blocked_finely", {.panel = 4,
                         .triangle = 4,
                         .reflectors = 8,
                         .uses_blas = false,
                         .few_sides = 2,
                         .streamed_order = 9,
                         .tall_bytes = 96,
                         .segment = 8,
                         .fused_levels = 1,
                         .pipelined_panel = 0,
                         .strip_rows = 0,
                         .joint_reflectors = 5});
  // The routes are listed even without a GPU, so this cannot ask whether it has tensor cores.
  if (!on_cpu && warp == 32) cut("blocked_by_strips", {.pipelined_panel = 0, .strip_columns = 1});
  if (!emulated())
    cut("blocked",
        {.panel = 16, .triangle = 16, .reflectors = 12, .fused_rows = 0, .strip_rows = 0});
}

}  // namespace

std::vector<Route> direct_routes() {
  std::vector<Route> list;
  for (const Route& table : table_routes()) add_tiers(list, table);
  return list;
}

int grid_lanes(const direct::Tuning& tuning, const Problem& problem) {
  if (tuning.storage != Storage::registers) return 0;
  const RegisterTile tile = factorization_of(problem).on_chip.needs(problem).tiles[tuning.tile];
  const int col_lanes = tile.col_lanes(static_cast<int>(problem.cols), tuning.grid_lanes,
                                       problem.rows - problem.cols);
  return col_lanes > 0 ? tile.lanes(col_lanes) : 0;
}

bool serves_directly(const Route& route, const Problem& problem) {
  if (!route.direct_tuning) return true;
  const direct::Tuning tuning = route.direct_tuning(problem);
  if (tuning.storage == Storage::spilled) return true;
  if (tuning.storage == Storage::fixed) {
    return problem.rows == problem.cols && problem.rows >= 2 && problem.rows <= 4;
  }
  // An estimate from above: the matrix, the right-hand sides and two vectors, as padded lines.
  const DeviceProperties device = device_properties(route.device);
  const bool by_rows = problem.operation == Operation::lu_factor;
  std::int64_t length = by_rows ? problem.cols : problem.rows;
  if (const int grid = grid_lanes(tuning, problem); grid > 0 && problem.rows > problem.cols) {
    const RegisterTile tile = factorization_of(problem).on_chip.needs(problem).tiles[tuning.tile];
    length = problem.cols + tile.rows_below(static_cast<int>(std::sqrt(grid / tile.ratio())));
  }
  const bool has_identity = problem.operation == Operation::inv || problem.options.full;
  const int lanes = grid_lanes(tuning, problem) > 0 ? grid_lanes(tuning, problem) : tuning.lanes;
  // A team smaller than a warp would rather grow than take its right-hand sides in chunks.
  const int teams = std::max(device.warp_width / lanes, 1);
  const auto sides = std::min<std::int64_t>(has_identity ? length : problem.right_hand_sides,
                                            teams > 1 ? tuning.chunk_limit : 32);
  const std::size_t lines = (by_rows ? problem.rows : problem.cols) + sides + 2;
  const std::size_t line = round_up(length, 4) * size_of(problem.dtype) + 16;
  return (lines * (line + 4) + 64) * teams + 1024 <= device.on_chip_bytes;
}

}  // namespace shoal::test
