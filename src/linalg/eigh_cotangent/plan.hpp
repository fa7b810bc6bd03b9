// The elementwise middle of eigh's reverse derivative, between its matrix products, as one kernel.
// An eager framework would need a hundred launches for it.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::eigh_cotangent {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::eigh_cotangent
