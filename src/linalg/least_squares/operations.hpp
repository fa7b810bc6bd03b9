// The OperationSpecs of lstsq, qr_lstsq and pinv.
#pragma once

#include "operation/spec.hpp"

namespace shoal::least_squares {

extern const OperationSpec lstsq_spec;
extern const OperationSpec qr_lstsq_spec;
extern const OperationSpec pinv_spec;

}  // namespace shoal::least_squares
