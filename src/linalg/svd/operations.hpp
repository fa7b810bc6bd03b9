// The OperationSpec of svd.
#pragma once

#include "operation/spec.hpp"

namespace shoal::svd {

extern const OperationSpec svd_spec;

}  // namespace shoal::svd
