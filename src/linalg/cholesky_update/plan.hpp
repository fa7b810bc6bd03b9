// Plans for the update of a Cholesky factor.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::cholesky_update {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::cholesky_update
