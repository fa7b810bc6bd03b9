// The description of tridiagonal_solve.
#pragma once

#include "operation/spec.hpp"

namespace shoal::tridiagonal_solve {

extern const OperationSpec tridiagonal_solve_spec;

}  // namespace shoal::tridiagonal_solve
