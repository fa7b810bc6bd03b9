// What `Backend::automatic` chooses.
#pragma once

#include "shoal/problem.hpp"
#include "shoal/types.hpp"

namespace shoal {

/// The route that `plan` tries first under `Backend::automatic`: `native` or `vendor`. It needs no
/// device and opens no library. Throws Error if the problem is not valid.
Backend preferred_route(const Problem& problem, Platform platform);

}  // namespace shoal
