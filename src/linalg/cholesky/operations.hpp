// The descriptions of Cholesky and its solve, which is the work of linalg/lu.
#pragma once

#include "operation/spec.hpp"

namespace shoal::cholesky {

extern const OperationSpec cholesky_spec;
extern const OperationSpec cho_solve_spec;

}  // namespace shoal::cholesky
