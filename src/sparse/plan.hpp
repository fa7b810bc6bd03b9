// Plans for the sparse products and conversions.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"
#include "sparse/tuning.hpp"

namespace shoal::sparse {

std::size_t workspace_per_matrix(const Problem& problem);

Plan plan(const Problem& problem, Device device);
/// `plan` with another tuning, for tests and benchmarks.
Plan plan_tuned(const Problem& problem, Device device, const Tuning& tuning);

}  // namespace shoal::sparse
