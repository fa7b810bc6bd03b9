// The OperationSpec of pivots_to_permutation.
#pragma once

#include "operation/spec.hpp"

namespace shoal::permutation {

extern const OperationSpec pivots_to_permutation_spec;

}  // namespace shoal::permutation
