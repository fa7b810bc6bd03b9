// `input_shapes` and `output_shapes` at once.
#pragma once

#include <vector>

#include "shoal/problem.hpp"

namespace shoal {

struct Signature {
  std::vector<OperandShape> inputs;
  std::vector<OperandShape> outputs;
};

/// Throws Error if the problem is not valid.
Signature checked_signature(const Problem& problem);

}  // namespace shoal
