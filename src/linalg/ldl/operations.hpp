// The OperationSpecs of ldl_factor and ldl_solve.
#pragma once

#include "operation/spec.hpp"

namespace shoal::ldl {

extern const OperationSpec ldl_factor_spec;
extern const OperationSpec ldl_solve_spec;

}  // namespace shoal::ldl
