// For the routes that hand single matrices of a batch to another library, or to the native route.
#pragma once

#include <cstdint>
#include <vector>

#include "shoal/plan.hpp"

namespace shoal {

/// The shapes of a valid problem's operands.
struct OperandShapes {
  std::vector<OperandShape> inputs;
  std::vector<OperandShape> outputs;

  explicit OperandShapes(const Problem& problem)
      : inputs(input_shapes(problem)), outputs(output_shapes(problem)) {}
};

/// The buffers of a batch, from one of its matrices on.
class OneMatrix {
 public:
  OneMatrix(const Buffers& batch, const OperandShapes& shapes, std::int64_t index);

  /// They last as long as this does.
  [[nodiscard]] Buffers buffers() const { return {inputs_, outputs_, info_}; }

 private:
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::int32_t* info_;
};

/// The native plan for the same problem with a batch of one.
Plan plan_one_natively(Problem problem, Device device);

}  // namespace shoal
