// The product of two dense matrices. Derivative rules take it in place of their framework's own
// when the environment has lowered the precision of that.
#pragma once

#include "operation/spec.hpp"

namespace shoal::dense_matmul {

extern const OperationSpec dense_matmul_spec;

}  // namespace shoal::dense_matmul
