#include "support/vendor_routes.hpp"

namespace shoal::test {

void add_vendor_route(std::vector<Route>& list, const Route& table) {
  if (table.device.platform == Platform::cpu || (emulated() && table.device.ordinal > 0)) return;
  list.push_back(table);
  list.back().name += "_vendor";
  list.back().backend = Backend::vendor;
}

bool is_gpu_vendor(const Route& route) {
  return route.backend == Backend::vendor && route.device.platform != Platform::cpu;
}

Backend backend_for(const Route& route, const Problem& problem) {
  const bool lacks = problem.options.left || problem.options.pivoting ||
                     problem.operation == Operation::schur ||
                     problem.operation == Operation::hessenberg;
  return is_gpu_vendor(route) && lacks ? Backend::native : route.backend;
}

}  // namespace shoal::test
