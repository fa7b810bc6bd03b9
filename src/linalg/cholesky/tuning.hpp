// The choices among the routes and tiers of Cholesky.
#pragma once

#include "linalg/direct/tuning.hpp"
#include "linalg/vendor/tuning.hpp"

namespace shoal::cholesky {

direct::Tuning tuning_for(const Problem& problem, Platform platform);

/// For a matrix that has a workspace: whether any batch size or device takes the blocked algorithm,
/// and whether this one does.
bool may_be_blocked(const Problem& problem);
bool is_blocked(const Problem& problem, Device device, bool fits_on_chip);

bool lapack_is_faster(const Problem& problem);
bool vendor_is_faster(const Problem& problem);

vendor::Tuning vendor_tuning(const Problem& problem);

}  // namespace shoal::cholesky
