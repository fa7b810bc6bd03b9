// The choice of a team and a route for LDL.
#pragma once

#include "linalg/direct/tuning.hpp"

namespace shoal::ldl {

direct::Tuning tuning_for(const Problem& problem, Platform platform);

bool lapack_is_faster(const Problem& problem);

}  // namespace shoal::ldl
