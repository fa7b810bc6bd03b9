// ldl_factor by LAPACK, on the CPU's threads.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::ldl {

Plan plan_lapack(const Problem& problem);

}  // namespace shoal::ldl
