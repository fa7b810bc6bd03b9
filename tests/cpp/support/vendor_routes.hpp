// The vendor route on a GPU. The emulated lanes have it where the mock of the libraries is named.
#pragma once

#include "support/routes.hpp"

namespace shoal::test {

/// Adds it beside one of the table's routes, if that is on a GPU.
void add_vendor_route(std::vector<Route>& list, const Route& table);

/// Whether the route is that one.
bool is_gpu_vendor(const Route& route);

/// Whether it is, and the vendor has no routine for the problem.
bool vendor_lacks(const Route& route, const Problem& problem);

}  // namespace shoal::test
