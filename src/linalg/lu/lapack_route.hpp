// The CPU's vendor route.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::lu {

Plan plan_lapack(const Problem& problem);

}  // namespace shoal::lu
