// The CPU's vendor route for what starts from Schur forms: LAPACK finds them, and BLAS changes the
// bases.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::functions {

/// Given the LAPACK plan of one of the problem's forms, none of which is empty. Throws Error
/// (unavailable), saying why, if there is no BLAS or a matrix is too large for it.
Plan plan_from_schur_by_lapack(const Plan& schur, const Problem& problem);

}  // namespace shoal::functions
