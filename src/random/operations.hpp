// The descriptions of Threefry and the streams that are drawn from it.
#pragma once

#include "operation/spec.hpp"

namespace shoal::random {

extern const OperationSpec threefry2x32_spec;
extern const OperationSpec random_key_spec;
extern const OperationSpec random_split_spec;
extern const OperationSpec random_bits_spec;
extern const OperationSpec random_uniform_spec;
extern const OperationSpec random_normal_spec;

}  // namespace shoal::random
