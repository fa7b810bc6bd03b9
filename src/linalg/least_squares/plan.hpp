// Plans for lstsq and pinv.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::least_squares {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

Plan plan_lapack(const Problem& problem);

}  // namespace shoal::least_squares
