// The CPU's vendor route.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::cholesky {

Plan plan_lapack(const Problem& problem);

}  // namespace shoal::cholesky
