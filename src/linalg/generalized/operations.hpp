// The OperationSpec of the generalized eigh.
#pragma once

#include "operation/spec.hpp"

namespace shoal::generalized {

extern const OperationSpec generalized_eigh_spec;

}  // namespace shoal::generalized
