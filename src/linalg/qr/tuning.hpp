// The choices among the routes and tiers of QR and the products with Q.
#pragma once

#include "linalg/direct/tuning.hpp"

namespace shoal::qr {

direct::Tuning tuning_for(const Problem& problem, Platform platform);

/// For a matrix that has a workspace: whether any batch size or device takes the blocked algorithm,
/// and whether this one does.
bool may_be_blocked(const Problem& problem);
bool is_blocked(const Problem& problem, Device device, bool fits_on_chip);

bool lapack_is_faster(const Problem& problem);
bool vendor_is_faster(const Problem& problem);

}  // namespace shoal::qr
