#pragma once

#include "linalg/shapes.hpp"

namespace shoal::sparse {

/// Throws Error if the problem is not valid.
Signature signature(const Problem& problem);

}  // namespace shoal::sparse
