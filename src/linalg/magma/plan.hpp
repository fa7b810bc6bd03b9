// The MAGMA route.
#pragma once

#include "linalg/lapack/plan.hpp"
#include "shoal/plan.hpp"

namespace shoal::magma {

/// Makes a family's solver of one matrix from a library with LAPACK's signatures.
using MakeSolver = lapack::Solver (*)(const Problem&, lapack::Tables);

/// For a problem that is not empty. Throws Error (unavailable), saying why, if
/// there is no MAGMA or the matrix is too large for it. A matrix on a GPU goes to the host and
/// back, so `run` waits. One that MAGMA fails on is left to the native route.
Plan plan(const Problem& problem, Device device, MakeSolver make_solver);

}  // namespace shoal::magma
