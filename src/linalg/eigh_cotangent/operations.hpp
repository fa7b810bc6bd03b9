// The OperationSpec of eigh_cotangent.
#pragma once

#include "operation/spec.hpp"

namespace shoal::eigh_cotangent {

extern const OperationSpec eigh_cotangent_spec;

}  // namespace shoal::eigh_cotangent
