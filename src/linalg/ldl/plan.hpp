// The native plans of ldl_factor and ldl_solve: one launch, with a team for each matrix.
#pragma once

#include <cstddef>

#include "linalg/direct/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::ldl {

direct::Needs needs_of(const Problem& problem);

std::size_t workspace_per_matrix(const Problem& problem);

Plan plan_native(const Problem& problem, Device device, direct::Tuning tuning);

Plan plan(const Problem& problem, Device device);

}  // namespace shoal::ldl
