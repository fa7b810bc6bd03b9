#include "linalg/qr/task.hpp"

#include <algorithm>

#include "core/views.hpp"
#include "shoal/plan.hpp"

namespace shoal::qr {
namespace {

std::int64_t reflectors_of(const Problem& problem) {
  return problem.operation == Operation::qr ? std::min(problem.rows, problem.cols)
                                            : problem.reflectors;
}

bool is_complete(const Options& options) {
  return options.full && options.vectors && !options.packed;
}

}  // namespace

direct::Needs Task::needs(const Problem& problem) {
  const std::int64_t count = reflectors_of(problem);
  const bool applies = problem.operation == Operation::apply_q;
  const std::int64_t sides =
      is_complete(problem.options) ? problem.rows - count : problem.right_hand_sides;
  RegisterTiles tiles = register_tiles(size_of(problem.dtype), is_complex(problem.dtype));
  for (RegisterTile& tile : tiles) {
    const bool suits = tile.below > 0 ? problem.rows > problem.cols && !problem.options.pivoting
                                      : problem.rows == problem.cols;
    if (!suits || applies || sides > 0 || problem.options.pinned) tile = {};
  }
  return {.lines = applies ? count : problem.cols,
          .length = problem.rows,
          .sides = sides,
          .scalar_bytes = count * size_of(problem.dtype),
          .indices = problem.options.pivoting ? problem.cols : 0,
          .tile_width = tile_width(is_complex(problem.dtype)),
          .tiles = tiles};
}

Task Task::bind(const Problem& problem, const Buffers& buffers) {
  const Options& options = problem.options;
  const auto& outputs = buffers.outputs;
  Task task;
  task.a = transposed(buffers.inputs[0]);
  task.reflectors = static_cast<int>(reflectors_of(problem));
  if (problem.operation == Operation::householder_product) {
    task.given_tau = buffers.inputs[1];
    task.q = transposed(outputs[0]);
    task.q_cols = static_cast<int>(problem.cols);
    return task;
  }
  if (problem.operation == Operation::apply_q) {
    // c op(Q) is the transpose of op(Q)^T c^T, and Q^T is the adjoint of Q's conjugate.
    task.given_tau = buffers.inputs[1];
    task.adjoint = options.transpose != options.right;
    task.conjugates = options.conjugate != task.adjoint;
    task.c = options.right ? buffers.inputs[2] : transposed(buffers.inputs[2]);
    task.product = options.right ? outputs[0] : transposed(outputs[0]);
    return task;
  }

  task.factors = true;
  task.pivots = options.pivoting;
  task.packed = options.packed;
  if (options.pinned) task.pinned = buffers.inputs[1];
  if (options.pivoting) task.order = outputs.back();
  if (options.packed) task.tau = outputs[1];
  const bool has_q = options.vectors && !options.packed;
  task.r = transposed(outputs[has_q ? 1 : 0]);
  task.r_rows =
      options.packed || is_complete(options) ? static_cast<int>(problem.rows) : task.reflectors;
  if (has_q) {
    task.q = transposed(outputs[0]);
    task.q_cols = task.reflectors;
    task.product = advanced(task.q, size_of(problem.dtype), 0, task.q_cols);
  }
  return task;
}

}  // namespace shoal::qr
