// The tiers of eigh and svd.
#include "support/spectral_routes.hpp"

#include <algorithm>

#include "linalg/eigh/blocked.hpp"
#include "linalg/svd/blocked.hpp"
#include "support/vendor_routes.hpp"

namespace shoal::test {
namespace {

/// A matrix of order 9 has two levels of merges, of which the upper is not scanned on chip, and
/// has a launch for each product.
eigh_svd::BlockedTuning finest_blocks() {
  return {.blocks = {.panel = 4,
                     .triangle = 4,
                     .reflectors = 8,
                     .uses_blas = false,
                     .joint_reflectors = 5},
          .leaf = 4,
          .leaf_lanes = 1,
          .on_chip_limit = 179,
          .narrow_node = 6,
          .small_product = 0};
}

void cut(Route& route, const eigh_svd::BlockedTuning& tuning) {
  const auto plan = route.operation == Operation::eigh ? eigh::plan_blocked : svd::plan_blocked;
  route.blocked = [=](const Problem& problem, Device device) {
    return plan(problem, device, tuning);
  };
}

void add_tiers(std::vector<Route>& list, const Route& table) {
  const auto add = [&](const std::string& name) -> Route& {
    list.push_back(table);
    list.back().name += "_" + name;
    return list.back();
  };
  const auto force = [&](const std::string& name, Method method, int lanes,
                         bool qr_first = false) -> eigh_svd::Tuning& {
    eigh_svd::Tuning tuning{
        .method = method, .lanes = lanes, .qr_first = qr_first, .qr_lanes = lanes};
    if (qr_first || method == Method::divide_in_memory) tuning.workspace_free_bytes = 0;
    // The shortest segments and the narrowest chunks, so that a small matrix has several.
    tuning.segment_bytes = tuning.chunk_bytes = 0;
    return add(name).spectral_tuning.emplace(tuning);
  };
  const bool on_cpu = table.device.platform == Platform::cpu;
  const int warp = warp_width(table);

  add("table");
  add_vendor_route(list, table);
  add_simd_routes(list, table);
  force("jacobi", Method::jacobi, 1);
  for (int lanes = 1; lanes <= std::min(warp, 32); lanes *= 2) {
    force("iteration_" + std::to_string(lanes), Method::iteration, lanes);
  }
  force("divide_on_chip", Method::divide_on_chip, warp);
  force("divide_in_memory", Method::divide_in_memory, warp).on_chip_limit = 0;
  // As the size goes up, room on chip for all columns but one, for some, and for none.
  force("divide_spilled", Method::divide_in_memory, on_cpu ? 1 : 2 * warp).on_chip_limit =
      warp == 64 ? 1800 : 12000;
  if (on_cpu) {
    add("lapack").backend = Backend::vendor;
  } else {
    force("divide_on_chip_warps", Method::divide_on_chip, warp + 64);
    force("registers_iteration", Method::iteration_in_registers, warp == 32 ? 2 : 8);
    for (const int tile : {0, 1}) {
      eigh_svd::Tuning& tuning =
          force("registers_" + std::to_string(tile), Method::divide_in_registers, warp);
      tuning.tile = tile;
      // The emulation's matrices are too small to need several warps.
      if (emulated() && (tile == 0) == (warp == 32)) tuning.grid_lanes = 2 * warp;
    }
  }
  if (table.operation == Operation::svd) {
    force("qr_on_chip", Method::divide_on_chip, on_cpu ? 1 : warp + 64, true);
    force("qr_in_memory", Method::divide_in_memory, warp, true).on_chip_limit = 0;
  }
  eigh_svd::BlockedTuning finest = finest_blocks();
  finest.qr_first = emulated() && warp == 32;  // the emulation can afford one route of each width
  cut(add("blocked_finely"), finest);
  if (!emulated()) {
    cut(add("blocked"), {.blocks = {.panel = 16, .triangle = 16, .reflectors = 12},
                         .leaf = 20,
                         .leaf_lanes = 1,
                         .qr_first = true});
  }
}

/// Zero if no grid of the route's tile holds the matrix.
int grid_lanes(const Route& route, const Problem& problem) {
  const eigh_svd::Tuning tuning = route.spectral_tuning.value_or(eigh_svd::Tuning{});
  const RegisterTile tile = eigh_svd::register_tiles(size_of(problem.dtype))[tuning.tile];
  const int n = static_cast<int>(problem.rows);
  if (tuning.method == Method::iteration_in_registers)
    return tile.lanes(tile.col_lanes(n, tuning.lanes));
  return tile.lanes(tile.col_lanes(n, std::max({n, tuning.grid_lanes, warp_width(route)})));
}

}  // namespace

std::optional<Route> without_iterations(Route route) {
  if (route.blocked) {
    eigh_svd::BlockedTuning tuning = finest_blocks();
    tuning.step_limit = 0;
    cut(route, tuning);
    return route;
  }
  if (!route.spectral_tuning) return std::nullopt;
  // Jacobi takes a sweep to see that a matrix is diagonal.
  route.spectral_tuning->step_limit = route.spectral_tuning->method == Method::jacobi ? 1 : 0;
  return route;
}

std::vector<Route> spectral_routes(Operation operation) {
  std::vector<Route> list;
  for (const Route& table : table_routes(operation)) add_tiers(list, table);
  return list;
}

bool serves(const Route& route, const Problem& problem) {
  if (!route.spectral_tuning) return true;
  const eigh_svd::Tuning& tuning = *route.spectral_tuning;
  const DeviceProperties device = device_properties(route.device);
  const bool square = problem.rows == problem.cols;
  const std::int64_t k = std::min(problem.rows, problem.cols);
  if (tuning.qr_first && square) return false;

  // The sizes on chip are estimates from above, whatever the options.
  const std::int64_t m = tuning.qr_first ? k : std::max(problem.rows, problem.cols);
  const std::size_t column = m * size_of(problem.dtype) + 32;
  switch (tuning.method) {
    case Method::jacobi:
      return square && k >= 2 && k <= 4;
    case Method::iteration:
      return (column * (m + k + 1) + 64 * k) * (device.warp_width / tuning.lanes) <=
             device.on_chip_bytes;
    case Method::divide_on_chip:
      return (column + 400) * (k + 1) <= device.on_chip_bytes &&
             (device.warp_width == 1 || k <= tuning.lanes);
    case Method::divide_in_registers:
      return square && grid_lanes(route, problem) > 0 &&
             (column + 400) * (k + 1) <= device.on_chip_bytes;
    case Method::iteration_in_registers:
      return square && k <= 16;
    default:
      return true;
  }
}

std::string expected_kernel(const Route& route, const Problem& problem) {
  if (!route.spectral_tuning) return route.kernel;
  const eigh_svd::Tuning& tuning = *route.spectral_tuning;
  constexpr const char* methods[] = {"Jacobi in registers",
                                     "QR iteration on chip",
                                     "divide and conquer on chip",
                                     "divide and conquer in device memory",
                                     "reduction in registers, divide and conquer on chip",
                                     "reduction in registers, QR iteration on chip"};
  const int lanes =
      tuning.method >= Method::divide_in_registers ? grid_lanes(route, problem) : tuning.lanes;
  std::string team = lanes == 1 ? "one lane" : std::to_string(lanes) + " lanes";
  if (route.device.platform == Platform::cpu) team = "one thread";
  // A full factor's extra columns come from a QR, wherever there is a workspace to hold one.
  const bool completes = problem.options.full && problem.options.vectors &&
                         problem.rows != problem.cols && tuning.workspace_free_bytes == 0;
  return team + " per matrix, " + methods[static_cast<int>(tuning.method)] +
         (tuning.qr_first || completes ? " after QR" : "");
}

}  // namespace shoal::test
