#include "linalg/lu/task.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "core/views.hpp"
#include "shoal/plan.hpp"

namespace shoal::lu {

using enum Operation;

bool factors(const Problem& problem) {
  const Operation operation = problem.operation;
  return operation != cho_solve && operation != lu_solve && operation != solve_triangular;
}

bool equilibrates(const Problem& problem) {
  return factors(problem) && problem.operation != lu_factor;
}

direct::Needs Task::needs(const Problem& problem) {
  const Operation operation = problem.operation;
  const std::int64_t sides = operation == inv ? problem.rows : problem.right_hand_sides;
  const bool has_pivots = operation != solve_triangular && operation != cho_solve;
  const std::int64_t pivots = has_pivots ? std::min(problem.rows, problem.cols) : 0;
  const bool has_scales = sides > 0 || problem.options.factors;
  RegisterTiles tiles = register_tiles(size_of(problem.dtype), is_complex(problem.dtype));
  for (RegisterTile& tile : tiles) {
    if (!lu::factors(problem) || problem.rows != problem.cols || (sides > 0 && !tile.whole_rows))
      tile = {};
  }
  return {.lines = problem.rows,
          .length = problem.cols,
          .sides = sides,
          .scalar_bytes = has_scales ? problem.rows * size_of(real_dtype(problem.dtype)) : 0,
          .indices = pivots,
          .tile_width = tile_width(is_complex(problem.dtype)),
          .tiles = tiles};
}

Task Task::bind(const Problem& problem, const Buffers& buffers) {
  const Options& options = problem.options;
  const auto& outputs = buffers.outputs;
  Task task;
  task.from_one = options.from_one;
  task.equilibrates = lu::equilibrates(problem);
  // x op(a) = b is op(a)^T x^T = b^T. The adjoint of an upper factor is a lower one.
  const bool flips =
      problem.operation == cho_solve ? options.upper : options.transpose != options.right;
  task.a = flips ? transposed(buffers.inputs[0]) : buffers.inputs[0];
  task.conjugates = problem.operation == cho_solve ? options.upper : options.conjugate;
  if (needs(problem).sides > 0) {
    task.x = options.right ? outputs[0] : transposed(outputs[0]);
    const Input b = buffers.inputs.back();
    if (problem.operation != inv) task.b = options.right ? b : transposed(b);
  }
  if (options.factors) {
    task.lu = outputs[outputs.size() - 2];
    task.pivots = outputs.back();
  }
  switch (problem.operation) {
    case cho_solve:
      task.part = direct::Part::to_diagonal;
      task.mirrors = true;
      task.lower = Diagonal::stored;
      task.upper = Diagonal::conjugated;
      return task;
    case solve_triangular:
      task.lower = Diagonal::absent;
      if (options.unit_diagonal) task.upper = Diagonal::unit;
      if (options.upper == flips) std::swap(task.lower, task.upper);
      task.part = options.upper == flips ? direct::Part::to_diagonal : direct::Part::from_diagonal;
      return task;
    case lu_solve:
      task.given_pivots = buffers.inputs[1];
      task.swaps = flips ? Swaps::after : Swaps::before;
      if (flips) std::swap(task.lower, task.upper);
      return task;
    case lu_factor:
      task.lu = outputs[0];
      task.pivots = outputs[1];
      if (options.permutation) task.permutation = outputs[2];
      break;
    case slogdet:
      task.log_abs = outputs[1];
      [[fallthrough]];
    case Operation::det:
      task.det = outputs[0];
      break;
    case solve:
    case inv:
      task.swaps = Swaps::before;
      break;
    default:
      fail_unlisted(problem);
  }
  task.factors = true;
  return task;
}

}  // namespace shoal::lu
