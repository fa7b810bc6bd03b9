// Plans for svd.
#pragma once

#include <cstddef>
#include <optional>

#include "linalg/eigh_svd/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::svd {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

/// The unblocked tiers with a given tuning. With polar as the `function`, its two factors follow
/// svd's three outputs. That takes a `single_launch`.
Plan plan_native(const Problem& problem, Device device, const eigh_svd::Tuning& tuning,
                 const eigh_svd::SpectralFunction& function = {});

/// The method of `plan_native`, if that is one launch.
std::optional<Method> single_launch(const Problem& problem, Device device,
                                    const eigh_svd::Tuning& tuning);

}  // namespace shoal::svd
