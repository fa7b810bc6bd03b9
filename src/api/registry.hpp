// The OperationSpec of every operation.
#pragma once

#include <span>

#include "operation/spec.hpp"

namespace shoal {

/// Throws Error if there is no such operation.
const OperationSpec& spec_of(Operation operation);

/// All of them, in the order of their C numbers.
std::span<const Operation> all_operations();

/// The operands of a problem. Throws Error if it is not valid.
Signature checked_signature(const Problem& problem);

}  // namespace shoal
