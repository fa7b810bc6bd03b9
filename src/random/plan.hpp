// Plans for Threefry and the streams drawn from it.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::random {

/// For threefry2x32.
Plan plan_hash(const Problem& problem, Device device);
/// For random_key.
Plan plan_key(const Problem& problem, Device device);

/// For random_split, random_bits, random_uniform and random_normal.
Plan plan_draws(const Problem& problem, Device device);

}  // namespace shoal::random
