// Plans for the generalized eigh.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::generalized {

std::size_t workspace_per_matrix(const Problem& problem);

/// Each stage takes the route that the problem's backend gives it.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::generalized
