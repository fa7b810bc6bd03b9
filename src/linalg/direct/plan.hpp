// Plans for Cholesky, LU, QR, and the solves and products with their factors.
#pragma once

#include <cstddef>
#include <string>

#include "linalg/direct/tier.hpp"
#include "linalg/thresholds.hpp"
#include "shoal/plan.hpp"

namespace shoal::direct {

Needs needs_of(const Problem& problem);
std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

/// Its two forms with other thresholds than the table's, for tests and for tuning: a team for each
/// matrix, and blocks of it in turn.
Plan plan_native(const Problem& problem, Device device, const DirectTuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const large::Tuning& tuning);

/// What a plan of `plan_native` does.
void enqueue(const Problem& problem, Device device, Launch chosen, const Buffers& buffers,
             Workspace workspace, Stream stream);

/// A plan's `kernel`.
std::string describe_tier(int lanes, Storage storage, Platform platform = Platform::cuda);

}  // namespace shoal::direct
