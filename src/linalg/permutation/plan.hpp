// Plans that turn pivots into a permutation.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::permutation {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::permutation
