// Plans for the update of a Cholesky factor.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::cholesky_update {

/// The native route.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::cholesky_update
