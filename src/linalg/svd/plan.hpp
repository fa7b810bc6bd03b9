// Plans for svd.
#pragma once

#include <cstddef>

#include "linalg/eigh_svd/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::svd {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

/// The unblocked tiers with a given tuning, for tests and benchmarks.
Plan plan_native(const Problem& problem, Device device, const eigh_svd::Tuning& tuning);

}  // namespace shoal::svd
