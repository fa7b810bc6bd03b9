// A GPU's vendor route for QR and the products with Q.
#pragma once

#include "linalg/vendor/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::qr {

Plan plan_vendor(const Problem& problem, Device device);

/// With another tuning than the table's, for tests and benchmarks.
Plan plan_vendor(const Problem& problem, Device device, vendor::Tuning tuning);

}  // namespace shoal::qr
