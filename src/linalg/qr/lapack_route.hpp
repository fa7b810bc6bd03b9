// The CPU's vendor route for qr, householder_product and apply_q.
#pragma once

#include "linalg/lapack/plan.hpp"
#include "shoal/plan.hpp"

namespace shoal::qr {

/// For a valid problem that is not empty. Throws Error (unavailable), saying why, if there is no
/// LAPACK with the routines, or the matrix is too large for it.
Plan plan_lapack(const Problem& problem);

/// The same for one matrix, with another library's routines too.
lapack::Solver lapack_solver(const Problem& problem, lapack::Tables tables);

}  // namespace shoal::qr
