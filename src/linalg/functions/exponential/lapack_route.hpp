// The CPU's vendor route for the exponential of a general matrix: BLAS makes the products.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::functions {

/// For a valid problem that is not empty. Throws Error (unavailable), saying why, if there is no
/// BLAS or the matrix is too large for it.
Plan plan_exponential_by_blas(const Problem& problem);

}  // namespace shoal::functions
