// The OperationSpecs of lstsq and pinv.
#pragma once

#include "operation/spec.hpp"

namespace shoal::least_squares {

extern const OperationSpec lstsq_spec;
extern const OperationSpec pinv_spec;

}  // namespace shoal::least_squares
