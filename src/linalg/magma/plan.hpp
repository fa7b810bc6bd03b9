// The MAGMA route, for eig and for qr with pivoting.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::magma {

bool serves(const Problem& problem);

/// For a problem that it serves, and that is not empty. Throws Error (unavailable), saying why, if
/// there is no MAGMA or the matrix is too large for it. A matrix on a GPU goes to the host and
/// back, so `run` waits. One that MAGMA fails on is left to the native route.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::magma
