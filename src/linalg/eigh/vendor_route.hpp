// A GPU's vendor route for eigh.
#pragma once

#include "linalg/vendor/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::eigh {

Plan plan_vendor(const Problem& problem, Device device);

/// With another tuning than the table's, for tests and benchmarks.
Plan plan_vendor(const Problem& problem, Device device, vendor::Tuning tuning);

}  // namespace shoal::eigh
