// The choice of a route for the exponential of a general matrix on a CPU.
#pragma once

#include "shoal/problem.hpp"

namespace shoal::functions {

inline bool blas_is_faster(const Problem& problem) { return problem.rows >= 8; }

}  // namespace shoal::functions
