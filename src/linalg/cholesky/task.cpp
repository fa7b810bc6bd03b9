#include "linalg/cholesky/task.hpp"

#include "core/views.hpp"
#include "shoal/plan.hpp"

namespace shoal::cholesky {

direct::Needs Task::needs(const Problem& problem) {
  return {.lines = problem.rows,
          .length = problem.rows,
          .tile_width = tile_width(is_complex(problem.dtype)),
          .tiles = register_tiles(size_of(problem.dtype), is_complex(problem.dtype))};
}

Task Task::bind(const Problem& problem, const Buffers& buffers) {
  // The transpose of a Hermitian matrix is its conjugate, whose lower factor is U transposed.
  const auto lower = [&](const auto& operand) {
    return problem.options.upper ? transposed(operand) : operand;
  };
  return {lower(buffers.inputs[0]), lower(buffers.outputs[0]), problem.options.partial};
}

}  // namespace shoal::cholesky
