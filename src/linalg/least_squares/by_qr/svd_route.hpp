// qr_lstsq by the plan of lstsq, with the singular values and vectors in the workspace.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::least_squares {

/// The bytes for one matrix, if the svd is native.
std::size_t svd_route_workspace(const Problem& problem);

/// The svd takes the route that `backend` gives it.
Plan plan_svd_route(const Problem& problem, Device device, Backend backend);

}  // namespace shoal::least_squares
