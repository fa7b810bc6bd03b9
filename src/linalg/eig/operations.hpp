// The OperationSpecs of eig, Schur and Hessenberg.
#pragma once

#include "operation/spec.hpp"

namespace shoal::eig {

extern const OperationSpec eig_spec;
extern const OperationSpec schur_spec;
extern const OperationSpec hessenberg_spec;

}  // namespace shoal::eig
