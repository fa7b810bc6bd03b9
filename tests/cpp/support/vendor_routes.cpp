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

bool vendor_lacks(const Route& route, const Problem& problem) {
  return is_gpu_vendor(route) &&
         (problem.options.left || problem.options.pivoting || problem.options.partial ||
          problem.operation == Operation::schur || problem.operation == Operation::hessenberg);
}

}  // namespace shoal::test
