// Plans for lstsq and pinv.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::least_squares {

/// The problem's own, or the default.
double rtol_of(const Problem& problem);

std::size_t workspace_per_matrix(const Problem& problem);

/// Each stage takes the route that the problem's backend gives it.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::least_squares
