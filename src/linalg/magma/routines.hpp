// MAGMA behind LAPACK's signatures, so that the same solvers serve both.
#pragma once

#include "external/lapack.hpp"

namespace shoal::magma {

/// `eig`, `pivoted_qr` and `form_q`. A result that cannot be trusted gets a positive info, and a
/// fault of the GPU is an Error. Throws Error (unavailable) if there is no MAGMA.
const external::LapackTables& routines();

}  // namespace shoal::magma
