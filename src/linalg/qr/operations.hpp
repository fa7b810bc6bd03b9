// The OperationSpecs of QR and the products with Q.
#pragma once

#include "operation/spec.hpp"

namespace shoal::qr {

extern const OperationSpec qr_spec;
extern const OperationSpec householder_product_spec;
extern const OperationSpec apply_q_spec;

}  // namespace shoal::qr
