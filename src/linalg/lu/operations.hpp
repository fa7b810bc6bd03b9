// The OperationSpecs of LU, the determinants, the inverse and the solves.
#pragma once

#include "operation/spec.hpp"

namespace shoal::lu {

extern const OperationSpec lu_factor_spec;
extern const OperationSpec lu_solve_spec;
extern const OperationSpec solve_triangular_spec;
extern const OperationSpec solve_spec;
extern const OperationSpec inv_spec;
extern const OperationSpec det_spec;
extern const OperationSpec slogdet_spec;

}  // namespace shoal::lu
