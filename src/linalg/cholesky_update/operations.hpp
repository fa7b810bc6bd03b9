// The OperationSpec of the rank-1 update of a Cholesky factor.
#pragma once

#include "operation/spec.hpp"

namespace shoal::cholesky_update {

extern const OperationSpec cholesky_update_spec;

}  // namespace shoal::cholesky_update
