// The CPU's vendor route for svd.
#pragma once

#include "linalg/lapack/plan.hpp"
#include "shoal/plan.hpp"
#include "shoal/problem.hpp"

namespace shoal::svd {

/// For a valid problem that is not empty. Throws Error (unavailable), saying why, if there is no
/// LAPACK with the routines, or the matrix is too large for it.
Plan plan_lapack(const Problem& problem);

/// The same for one matrix.
lapack::Solver lapack_solver(const Problem& problem);

}  // namespace shoal::svd
