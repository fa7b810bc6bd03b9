#include "support/routes.hpp"

#include <cstdlib>

#include "api/tuned_plans.hpp"
#include "linalg/eig/blocked/plan.hpp"
#include "linalg/eig/plan.hpp"
#include "linalg/eigh/plan.hpp"
#include "linalg/simd/plan.hpp"
#include "linalg/svd/plan.hpp"
#include "operation/one_matrix.hpp"
#include "support/vendor_routes.hpp"

namespace shoal::test {
namespace {

using eig::Residence;

eig::Tuning tier(int lanes, Residence residence, int log_capacity, int bulges = 1) {
  // Without vectors, only a matrix with a workspace can leave the chip.
  return {.lanes = lanes,
          .residence = residence,
          .log_capacity = log_capacity,
          .wide = bulges > 1,
          .bulges = bulges,
          .chain_steps = 4 * ((bulges + 3) / 4),
          .rows_per_bulge = 2,
          .workspace_free_bytes = 0};
}

void add_cpu_routes(std::vector<Route>& list) {
  const auto add = [&](const char* name, const eig::Tuning& tuning) {
    list.push_back({name, {}, Backend::native, tuning, "one thread per matrix"});
  };
  add("cpu_on_stack", tier(1, Residence::on_chip, 32));
  add("cpu_in_outputs", tier(1, Residence::hessenberg_on_chip, 3));
  list.push_back({"cpu_lapack", {}, Backend::vendor, std::nullopt, ""});
}

void add_gpu_routes(std::vector<Route>& list, const Route& table) {
  const int width = warp_width(table);
  const auto add = [&](const char* name, const eig::Tuning& tuning) {
    list.push_back({table.name + "_" + name, table.device, Backend::native, tuning,
                    eig::describe_tier(tuning.lanes, tuning.residence, tuning.bulges)});
  };
  add("registers", tier(1, Residence::registers, 32));
  add("lane", tier(1, Residence::on_chip, 32));
  add("quad", tier(4, Residence::on_chip, 32));
  add("half_warp", tier(width / 2, Residence::on_chip, 3));
  add("warp", tier(width, Residence::on_chip, 32));
  add("block", tier(3 * width, Residence::on_chip, 3));
  add("block_chain", tier(4 * width, Residence::on_chip, 3, 8));
  add("warp_hessenberg", tier(width, Residence::hessenberg_on_chip, 2));
  add("block_hessenberg", tier(2 * width, Residence::hessenberg_on_chip, 32, 3));
}

void add_blocked_routes(std::vector<Route>& list, const Route& table) {
  const auto add = [&](const char* name, const eig::MultishiftTuning& tuning) {
    Route& route = list.emplace_back(table);
    route.name += name;
    route.blocked = [tuning](const Problem& problem, Device device) {
      return eig::plan_blocked(problem, device, tuning);
    };
  };
  add("_blocked_finely", fine_windows(table));
  if (emulated()) return;
  // Bulges that do not fill their last group.
  add("_blocked", {.lanes = 128,
                   .window = 20,
                   .enough = 20,
                   .fair = 2,
                   .bulges = 11,
                   .steps = 12,
                   .lines = 32,
                   .vector_rows = 16,
                   .vectors = 8,
                   .reduction = {.panel = 16, .reflectors = 12}});
}

Plan tuned_plan(const Route& route, const Problem& problem) {
  if (route.instruction_set && simd::family_of(problem))
    return simd::plan(problem, plan_one_natively(problem, {}), *route.instruction_set);
  if (route.tuning) return eig::plan_native(problem, route.device, *route.tuning);
  if (route.direct_tuning) {
    return direct::plan(factorization_of(problem).on_chip, problem, route.device,
                        route.direct_tuning(problem));
  }
  if (route.blocked) return route.blocked(problem, route.device);
  if (!route.spectral_tuning) return plan(problem, route.device);
  const auto plan_native =
      problem.operation == Operation::eigh ? eigh::plan_native : svd::plan_native;
  return plan_native(problem, route.device, *route.spectral_tuning, {});
}

}  // namespace

bool emulated() {
  const auto gpu = gpu_platform();
  return gpu && obstacle({"", {*gpu, 0}, Backend::native, std::nullopt, ""}).empty() &&
         device_properties({*gpu, 0}).name.starts_with("emulated");
}

std::vector<Route> table_routes(Operation operation) {
  const auto on = [&](std::string_view label, Device device) {
    return Route{std::string(label), device, Backend::native, std::nullopt, "", operation};
  };
  const auto gpu = gpu_platform();
  if (!gpu) return {on("cpu", {})};
  if (emulated()) return {on("emulated32", {*gpu, 0}), on("emulated64", {*gpu, 1})};
  return {on(name(*gpu), {*gpu, 0})};
}

void add_simd_routes(std::vector<Route>& list, const Route& table) {
  if (table.device.platform != Platform::cpu) return;
  for (int set = 0; set <= static_cast<int>(simd::widest_instruction_set()); ++set) {
    Route& route = list.emplace_back(table);
    route.instruction_set = static_cast<simd::InstructionSet>(set);
    route.name += "_simd_" + std::string(simd::name(*route.instruction_set));
  }
}

std::vector<Route> simd_routes() {
  std::vector<Route> list;
  add_simd_routes(list, table_routes().front());
  return list;
}

Plan counting_simd_plan(const Route& route, const Problem& problem, std::atomic<int>& declined) {
  Plan scalar = plan_one_natively(problem, {});
  scalar.enqueue = [&declined, inner = scalar.enqueue](const Buffers& buffers, Workspace workspace,
                                                       Stream stream) {
    ++declined;
    inner(buffers, workspace, stream);
  };
  return simd::plan(problem, scalar,
                    route.instruction_set.value_or(simd::InstructionSet::baseline));
}

std::vector<Route> routes() {
  std::vector<Route> list;
  for (const Route& table : table_routes()) {
    list.push_back(table);
    list.back().name += "_table";
    if (table.device.platform == Platform::cpu) {
      add_cpu_routes(list);
    } else {
      add_gpu_routes(list, table);
      if (!emulated()) add_vendor_route(list, table);
    }
    add_blocked_routes(list, table);
    add_simd_routes(list, table);
  }
  return list;
}

eig::MultishiftTuning fine_windows(const Route& route) {
  return {.lanes = warp_width(route) == 32 ? 64 : 1,
          .window = 4,
          .enough = 3,
          .fair = 1,
          .bulges = 2,
          .steps = 4,
          .lines = 4,
          .blocks = 2,
          .vector_rows = 4,
          .vectors = 4,
          .reduces_in_one_block = warp_width(route) == 64,
          .reduction = {.panel = 4, .triangle = 4, .reflectors = 4, .uses_blas = false}};
}

int warp_width(const Route& route) {
  // Routes are listed before main, which is too soon to fix the number of the CPU's threads.
  if (route.device.platform == Platform::cpu) return 1;
  return obstacle(route).empty() ? device_properties(route.device).warp_width : 32;
}

std::string obstacle(const Route& route) {
  try {
    plan({.rows = 1, .cols = 1, .backend = route.backend}, route.device);
  } catch (const Error& error) {
    if (error.status() != Status::unavailable) throw;
    return error.what();
  }
  return "";
}

void skip_unless_runnable(const Route& route) {
  const std::string why = obstacle(route);
  if (why.empty()) return;
  const char* required = std::getenv("SHOAL_REQUIRE_GPU");  // NOLINT(concurrency-mt-unsafe)
  if (required != nullptr && std::string_view(required) == "1" &&
      route.device.platform != Platform::cpu) {
    FAIL() << "SHOAL_REQUIRE_GPU is set, but " << why;
  }
  GTEST_SKIP() << why;
}

Plan plan_on(const Route& route, Problem problem) {
  problem.backend = route.backend;
  Plan result = tuned_plan(route, problem);
  if (problem.rows == 0 || problem.cols == 0) return result;
  EXPECT_EQ(result.route, problem.backend);
  if (route.direct_tuning) {
    const direct::Tuning tuning = route.direct_tuning(problem);
    // What no grid can hold goes to the tiles.
    const int grid = grid_lanes(tuning, problem);
    const bool falls_back = tuning.storage == Storage::registers && grid == 0;
    EXPECT_EQ(result.kernel, direct::describe_tier(grid > 0 ? grid : tuning.lanes,
                                                   falls_back ? Storage::tiles : tuning.storage,
                                                   route.device.platform));
  }
  if (route.instruction_set && simd::family_of(problem)) {
    EXPECT_TRUE(result.kernel.ends_with(simd::name(*route.instruction_set))) << result.kernel;
  }
  EXPECT_TRUE(!route.blocked || result.kernel.starts_with("blocked ")) << result.kernel;
  // Registers do not serve every problem, and 64 single lanes can be too many for 64 KB.
  const bool may_differ = route.tuning && route.tuning->lanes == 1 &&
                          route.device.platform != Platform::cpu &&
                          (problem.rows < eig::min_register_order || problem.options.left);
  if (const std::string kernel = expected_kernel(route, problem); !kernel.empty() && !may_differ) {
    EXPECT_EQ(result.kernel, kernel);
  }
  return result;
}

}  // namespace shoal::test
