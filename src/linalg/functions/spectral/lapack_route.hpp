// The CPU's vendor route for the Hermitian functions and polar: LAPACK factors each matrix, and
// BLAS multiplies the factors together again.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::functions {

/// Given the LAPACK plan of the problem's eigh, or for polar of its svd. Throws Error
/// (unavailable), saying why, if there is no BLAS or the matrix is too large for it.
Plan plan_spectral_by_lapack(const Plan& factorization, const Problem& problem);

}  // namespace shoal::functions
