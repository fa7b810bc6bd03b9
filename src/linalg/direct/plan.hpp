// Plans for Cholesky, LU, QR, and the solves and products with their factors.
#pragma once

#include <cstddef>
#include <string>

#include "linalg/direct/job.hpp"
#include "linalg/thresholds.hpp"
#include "shoal/plan.hpp"

namespace shoal::direct {

Needs needs_of(const Problem& problem);
std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

/// The native route with other thresholds than the table's, for tests and for tuning.
Plan plan_native(const Problem& problem, Device device, const DirectTuning& tuning);

/// A plan's `kernel`.
std::string describe_tier(int lanes, Storage storage, Platform platform = Platform::cuda);

}  // namespace shoal::direct
