// The OperationSpec of eigh.
#pragma once

#include "operation/spec.hpp"

namespace shoal::eigh {

extern const OperationSpec eigh_spec;

}  // namespace shoal::eigh
