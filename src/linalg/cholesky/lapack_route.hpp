// The CPU's vendor route for cholesky.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::cholesky {

/// For a valid problem that is not empty. Throws Error (unavailable), saying why, if there is no
/// LAPACK with the routines, or the matrix is too large for it.
Plan plan_lapack(const Problem& problem);

}  // namespace shoal::cholesky
