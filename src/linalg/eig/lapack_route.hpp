// The CPU's vendor route for eig, schur and hessenberg.
#pragma once

#include "linalg/lapack/plan.hpp"
#include "shoal/plan.hpp"
#include "shoal/problem.hpp"

namespace shoal::eig {

/// For a valid problem that is not empty. Throws Error (unavailable), saying why, if there is no
/// LAPACK or the matrix is too large for it.
Plan plan_lapack(const Problem& problem);

/// A solver for one matrix, with the routines in `tables`: the system's LAPACK, or MAGMA.
lapack::Solver lapack_solver(const Problem& problem, lapack::Tables tables);

}  // namespace shoal::eig
