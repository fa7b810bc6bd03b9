#include "operation/one_matrix.hpp"

#include <span>

#include "core/views.hpp"

namespace shoal {
namespace {

template <class Void>
std::vector<Strided<Void>> starting_at(std::int64_t index, std::span<const Strided<Void>> operands,
                                       const std::vector<OperandShape>& shapes) {
  std::vector<Strided<Void>> later(operands.begin(), operands.end());
  for (std::size_t k = 0; k < later.size(); ++k) {
    if (!shapes[k].empty()) later[k] = advanced(later[k], size_of(shapes[k].dtype), index);
  }
  return later;
}

}  // namespace

OneMatrix::OneMatrix(const Buffers& batch, const OperandShapes& shapes, std::int64_t index)
    : inputs_(starting_at(index, batch.inputs, shapes.inputs)),
      outputs_(starting_at(index, batch.outputs, shapes.outputs)),
      info_(batch.info == nullptr ? nullptr : batch.info + index) {}

Plan plan_one_natively(Problem problem, Device device) {
  problem.batch = 1;
  problem.backend = Backend::native;
  return plan(problem, device);
}

}  // namespace shoal
