// Plans for Threefry and the streams drawn from it.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::random {

Plan plan_hash(const Problem& problem, Device device);
Plan plan_key(const Problem& problem, Device device);

/// For new keys, and for values of any distribution.
Plan plan_draws(const Problem& problem, Device device);

}  // namespace shoal::random
