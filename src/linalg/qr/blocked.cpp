#include "linalg/qr/blocked.hpp"

#include <algorithm>

#include "linalg/blocked/leaves.hpp"
#include "linalg/blocked/moves.hpp"
#include "linalg/pipeline/pipeline.hpp"
#include "linalg/qr/blocked_pivoted.hpp"
#include "linalg/qr/headroom.hpp"
#include "linalg/qr/on_chip.hpp"
#include "linalg/qr/tall_panel.hpp"
#include "linalg/qr/task.hpp"
#include "linalg/strips/tuning.hpp"
#include "platform/memory.hpp"

namespace shoal::qr {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;
using householder::Reflectors;

/// Scratch for the packed factors, unless they are computed in the outputs. Pivoting needs
/// contiguous columns.
Reflectors take_factors(const Problem& problem, Scratch& scratch) {
  if (problem.operation != Operation::qr || (problem.options.packed && !problem.options.pivoting))
    return {};
  const Dtype dtype = problem.dtype;
  const Matrices packed = problem.rows >= problem.cols || problem.options.pivoting
                              ? scratch.take(dtype, problem.rows, problem.cols)
                              : scratch.take(dtype, problem.cols, problem.rows).transpose();
  return {packed, scratch.take(dtype, std::min(problem.rows, problem.cols))};
}

/// The overflow flags of the matrix that the reflectors act on, unless that starts as the identity.
Matrices take_flags(const Problem& problem, Scratch& scratch) {
  return take_headroom_flags(
      scratch, problem.rows,
      problem.operation == Operation::qr ? problem.cols : problem.right_hand_sides);
}

}  // namespace

std::size_t kept_scratch(const Problem& problem) {
  Scratch scratch;
  take_flags(problem, scratch);
  take_factors(problem, scratch);
  return scratch.bytes();
}

// The on-chip kernel's task describes the operation here too, so its operands are transposed.
void enqueue(const Problem& problem, const Routines& routines, const Schedule& schedule,
             const Buffers& buffers, Scratch scratch) {
  const Task task = Task::bind(problem, buffers);
  const auto columns = [&](const auto& lines, std::int64_t rows, std::int64_t cols) {
    return blocked::matrices_of(transposed(lines), problem.dtype, rows, cols);
  };
  const auto tau_in = [&](const auto& operand) {
    return blocked::matrices_of(operand, problem.dtype, task.reflectors, 1);
  };
  if (buffers.info != nullptr) {
    clear(schedule.device, buffers.info, schedule.batch * sizeof(std::int32_t), schedule.stream);
  }
  const Matrices a = columns(task.a, problem.rows, problem.cols);
  const Matrices huge = take_flags(problem, scratch);
  Reflectors reflectors{a, tau_in(task.given_tau)};
  if (task.conjugates) reflectors = {a.conjugate(), reflectors.tau.conjugate()};
  if (task.factors) {
    const Matrices r = columns(task.r, task.r_rows, a.cols);
    const bool in_outputs = task.packed && !task.pivots;
    reflectors = in_outputs ? Reflectors{r, tau_in(task.tau)} : take_factors(problem, scratch);
    copy(schedule, a, reflectors.packed);
    make_headroom(schedule, reflectors.packed, huge);
    if (task.pivots) {
      const int flags = problem.options.pinned ? a.cols : 0;
      factor_pivoted_blocked(schedule, reflectors,
                             blocked::matrices_of(task.order, Dtype::int32, a.cols, 1),
                             blocked::matrices_of(task.pinned, Dtype::int32, flags, 1), scratch);
    } else {
      routines.factor(schedule, reflectors, scratch);
    }
    copy(schedule, reflectors.packed.row_range(0, r.rows), r,
         task.packed ? blocked::Keep::all : blocked::Keep::upper);
    restore_scale(schedule, r, huge, true);
    if (task.packed) copy(schedule, reflectors.tau, tau_in(task.tau));
  }
  const std::int64_t sides = Task::needs(problem).sides;
  if (problem.operation == Operation::apply_q) {
    const Matrices product = columns(task.product, a.rows, sides);
    copy(schedule, columns(task.c, a.rows, sides), product);
    make_headroom(schedule, product, huge);
    routines.apply(schedule, reflectors, task.adjoint, product, scratch);
    restore_scale(schedule, product, huge, false);
  } else if (task.q.data != nullptr) {
    routines.form(schedule, reflectors, columns(task.q, a.rows, task.q_cols + sides), scratch);
  }
}

std::size_t factor_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                           std::int64_t cols) {
  const std::int64_t steps = std::min(rows, cols);
  return std::max({panel_scratch(on_chip, Operation::qr, tuning, dtype, rows, steps),
                   pipeline::scratch_for(tuning, dtype, rows, cols),
                   householder::reflectors_scratch(tuning, dtype, steps, rows, cols)});
}

// NOLINTNEXTLINE(misc-no-recursion): the width halves
void factor_blocked(const Schedule& schedule, const Reflectors& a, const Scratch& scratch) {
  if (strips::suits_qr(schedule, a.packed)) {
    factor_by_strips(schedule, a, scratch);
    return;
  }
  const int steps = a.tau.rows;
  if (const int widest =
          pipeline::panel_width(schedule, pipeline::Method::qr, a.packed.dtype, a.packed.rows)) {
    if (steps == 0) return;
    const Reflectors part = a.range(0, std::min(widest, steps));
    const int done = part.tau.rows;
    pipeline::factor(schedule, pipeline::Method::qr, part.packed, part.tau, scratch);
    apply(schedule, part, true, a.packed.from(0, done), scratch);
    if (done < steps)
      factor_blocked(schedule, {a.packed.from(done, done), a.tau.from(done, 0)}, scratch);
    return;
  }
  const bool tall =
      a.packed.rows >= a.packed.cols && is_tall(schedule, a.packed.dtype, a.packed.rows);
  const int panel = tall ? std::min(schedule.tuning.panel, +ColumnStep::max_width)
                         : panel_width(schedule, a.packed.dtype, a.packed.rows);
  if (a.packed.cols <= panel) {
    if (tall) {
      factor_tall_panel(schedule, a, scratch);
    } else {
      factor_panel(on_chip, schedule,
                   leaf_problem(schedule, Operation::qr, a.packed, {.packed = true}), a.packed,
                   a.tau, scratch);
    }
    return;
  }
  const int block = std::max(schedule.tuning.reflectors, panel);
  const int width = steps > block ? block : blocked::cut_of(steps, panel);
  for (int first = 0; first < steps; first += width) {
    const Reflectors part = a.range(first, std::min(width, steps - first));
    factor_blocked(schedule, part, scratch);
    apply(schedule, part, true, a.packed.from(first, first + part.tau.rows), scratch);
  }
}

std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning) {
  const direct::Needs needs = Task::needs(problem);
  const auto count = static_cast<std::int64_t>(needs.scalar_bytes / size_of(problem.dtype));
  const std::int64_t cols =
      needs.sides + (problem.operation == Operation::apply_q ? 0 : problem.cols);
  std::size_t bytes =
      householder::reflectors_scratch(tuning, problem.dtype, count, problem.rows, cols);
  if (problem.operation == Operation::qr) {
    const auto to_factor = problem.options.pivoting ? pivoted_scratch : factor_scratch;
    bytes = std::max(bytes, to_factor(tuning, problem.dtype, problem.rows, problem.cols));
  }
  return kept_scratch(problem) + bytes;
}

Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning) {
  return plan_of(
      problem, device, tuning, "reflectors", blocked_workspace(problem, tuning),
      std::bind_front(enqueue, problem,
                      Routines{factor_blocked, householder::apply, householder::form_product}));
}

}  // namespace shoal::qr
