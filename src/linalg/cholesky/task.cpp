#include "linalg/cholesky/task.hpp"

#include "core/views.hpp"
#include "shoal/plan.hpp"

namespace shoal::cholesky {

direct::Needs Task::needs(const Problem& problem) {
  return {.lines = problem.rows, .length = problem.rows};
}

Task Task::bind(const Problem& problem, const Buffers& buffers) {
  // The transpose of a Hermitian matrix is its conjugate, whose lower factor is U transposed.
  if (problem.options.upper) return {transposed(buffers.inputs[0]), transposed(buffers.outputs[0])};
  return {buffers.inputs[0], buffers.outputs[0]};
}

}  // namespace shoal::cholesky
