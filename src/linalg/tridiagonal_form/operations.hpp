// The OperationSpec of the tridiagonal form.
#pragma once

#include "operation/spec.hpp"

namespace shoal::tridiagonal_form {

extern const OperationSpec tridiagonal_spec;

}  // namespace shoal::tridiagonal_form
