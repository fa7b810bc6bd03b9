// The descriptions of the sparse products and conversions.
#pragma once

#include "operation/spec.hpp"

namespace shoal::sparse {

extern const OperationSpec csr_matmul_spec;
extern const OperationSpec coo_matmul_spec;
extern const OperationSpec csr_todense_spec;
extern const OperationSpec coo_todense_spec;
extern const OperationSpec csr_fromdense_spec;
extern const OperationSpec coo_fromdense_spec;
extern const OperationSpec csr_tocoo_spec;
extern const OperationSpec coo_tocsr_spec;

}  // namespace shoal::sparse
