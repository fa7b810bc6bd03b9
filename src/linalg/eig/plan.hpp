// Plans for eig, Schur and Hessenberg.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "linalg/eig/tuning.hpp"
#include "platform/team_shape.hpp"
#include "shoal/plan.hpp"

namespace shoal::eig {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

struct Tier {
  Job job;  ///< without its operands
  TeamShape shape;
};

/// The tuning's tier, or the nearest that the device and the workspace allow, if there is any.
std::optional<Tier> choose_tier(const Problem& problem, const DeviceProperties& device,
                                const Tuning& tuning);

/// A GPU plan's `kernel`.
std::string describe_tier(int lanes, Residence residence, int bulges);

/// The single-launch tiers with a given tuning, for tests and benchmarks.
Plan plan_native(const Problem& problem, Device device, const Tuning& tuning);

}  // namespace shoal::eig
