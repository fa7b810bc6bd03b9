// Plans for eigh.
#pragma once

#include <cstddef>

#include "linalg/eigh_svd/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::eigh {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

/// The unblocked tiers with a given tuning. With a `function`, its value is a third output, and the
/// first two may have no data.
Plan plan_native(const Problem& problem, Device device, const eigh_svd::Tuning& tuning,
                 const eigh_svd::SpectralFunction& function = {});

}  // namespace shoal::eigh
