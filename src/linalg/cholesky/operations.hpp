// The OperationSpecs of cholesky and cho_solve. The solve runs on the kernels of linalg/lu.
#pragma once

#include "operation/spec.hpp"

namespace shoal::cholesky {

extern const OperationSpec cholesky_spec;
extern const OperationSpec cho_solve_spec;

}  // namespace shoal::cholesky
