// Plans that turn pivots into a permutation.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::permutation {

/// The native route.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::permutation
