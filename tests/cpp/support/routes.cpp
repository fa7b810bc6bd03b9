#include "support/routes.hpp"

#include "linalg/eig/plan.hpp"

namespace shoal::test {
namespace {

using eig::Residence;

EigTuning tier(int lanes, Residence residence, int log_capacity) {
  // Only a matrix with a workspace can leave the chip altogether.
  return {.lanes = lanes,
          .residence = residence,
          .log_capacity = log_capacity,
          .workspace_free_bytes = 0};
}

void add_gpu_routes(std::vector<Route>& list, const std::string& prefix, Device device, int width) {
  const auto add = [&](const char* name, const EigTuning& tuning) {
    list.push_back({prefix + name, device, Backend::native, tuning,
                    eig::describe_tier(tuning.lanes, tuning.residence)});
  };
  list.push_back({prefix + "table", device, Backend::native, std::nullopt, ""});
  add("registers", tier(1, Residence::registers, 32));
  add("lane", tier(1, Residence::on_chip, 32));
  add("quad", tier(4, Residence::on_chip, 32));
  add("half_warp", tier(width / 2, Residence::on_chip, 3));
  add("warp", tier(width, Residence::on_chip, 32));
  add("block", tier(3 * width, Residence::on_chip, 3));
  add("warp_hessenberg", tier(width, Residence::hessenberg_on_chip, 2));
  add("block_hessenberg", tier(2 * width, Residence::hessenberg_on_chip, 32));
  add("block_off_chip", tier(2 * width, Residence::off_chip, 4));
}

}  // namespace

bool emulated() {
  const auto gpu = gpu_platform();
  return gpu && obstacle({"", {*gpu, 0}, Backend::native, std::nullopt, ""}).empty() &&
         device_properties({*gpu, 0}).name.starts_with("emulated");
}

std::vector<Route> routes() {
  std::vector<Route> list;
  const auto gpu = gpu_platform();
  if (!gpu) {
    const auto add = [&](const char* name, std::optional<EigTuning> tuning) {
      list.push_back({name, {}, Backend::native, tuning, "one thread per matrix"});
    };
    add("cpu_table", std::nullopt);
    add("cpu_on_stack", tier(1, Residence::on_chip, 32));
    add("cpu_in_outputs", tier(1, Residence::hessenberg_on_chip, 3));
    add("cpu_in_workspace", tier(1, Residence::off_chip, 1));
    list.push_back({"cpu_lapack", {}, Backend::vendor, std::nullopt, ""});
  } else if (emulated()) {
    add_gpu_routes(list, "emulated32_", {*gpu, 0}, 32);
    add_gpu_routes(list, "emulated64_", {*gpu, 1}, 64);
  } else {
    const Route first{"", {*gpu, 0}, Backend::native, std::nullopt, ""};
    const int width = obstacle(first).empty() ? device_properties(first.device).warp_width : 32;
    add_gpu_routes(list, std::string(name(*gpu)) + "_", first.device, width);
  }
  return list;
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

Plan plan_on(const Route& route, Problem problem) {
  problem.backend = route.backend;
  Plan result = route.tuning ? eig::plan_native(problem, route.device, *route.tuning)
                             : plan(problem, route.device);
  if (problem.rows == 0) return result;
  EXPECT_EQ(result.route, route.backend);
  // Registers do not serve every problem, and 64 single lanes can be too many for 64 KB.
  const bool may_differ = route.tuning && route.tuning->lanes == 1 &&
                          route.device.platform != Platform::cpu &&
                          (problem.rows < eig::min_register_order || problem.options.left);
  if (!route.kernel.empty() && !may_differ) {
    EXPECT_EQ(result.kernel, route.kernel);
  }
  return result;
}

}  // namespace shoal::test
