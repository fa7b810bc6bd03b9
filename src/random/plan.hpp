// Plans for Threefry and the streams drawn from it.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::random {

std::size_t workspace_per_matrix(const Problem& problem);

Plan plan(const Problem& problem, Device device);

}  // namespace shoal::random
