// `input_shapes` and `output_shapes` at once.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "shoal/problem.hpp"

namespace shoal {

struct Signature {
  std::vector<OperandShape> inputs;
  std::vector<OperandShape> outputs;
};

/// Throws Error if the problem is not valid.
Signature checked_signature(const Problem& problem);

/// Throws Error unless `dtype`, which is that of `what`, is one of those allowed.
void expect_dtype(const Problem& problem, std::string_view what, Dtype dtype,
                  std::initializer_list<Dtype> allowed);

}  // namespace shoal
