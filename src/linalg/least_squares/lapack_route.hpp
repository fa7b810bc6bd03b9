// The CPU's vendor route for pinv, and for lstsq with many right-hand sides: LAPACK's svd, and then
// BLAS's products.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::least_squares {

/// Given the LAPACK plan of the problem's svd. Throws Error (unavailable), saying why, if there is
/// no BLAS or the problem is too large for it.
Plan plan_products_by_blas(const Plan& svd, const Problem& problem);

}  // namespace shoal::least_squares
