// The product of two dense matrices. Derivative rules use it in place of their framework's matmul
// when the environment has lowered that one's precision.
#pragma once

#include "operation/spec.hpp"

namespace shoal::dense_matmul {

extern const OperationSpec dense_matmul_spec;

}  // namespace shoal::dense_matmul
