#include "linalg/lu/blocked.hpp"

#include <algorithm>
#include <utility>

#include "linalg/blocked/leaves.hpp"
#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/product.hpp"
#include "linalg/lu/equilibration_jobs.hpp"
#include "linalg/lu/on_chip.hpp"
#include "linalg/lu/strips_job.hpp"
#include "linalg/lu/task.hpp"
#include "linalg/lu/triangular/solve.hpp"
#include "linalg/permutation/plan.hpp"
#include "linalg/pipeline/jobs.hpp"
#include "linalg/pipeline/pipeline.hpp"
#include "linalg/strips/plan.hpp"
#include "linalg/strips/tuning.hpp"

namespace shoal::lu {
namespace {

using enum Operation;
using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;

/// A crowded pipeline is slower than a block for each matrix, and serves only to save the launches
/// of more narrow panels than these.
constexpr int max_narrow_panels = 36;

struct Work {
  Matrices lu;
  Matrices pivots;
  Matrices panel_pivots;
};

/// The scratch arrays that last through the whole operation.
struct Kept {
  Matrices lu;  ///< these three only where the matrix is equilibrated
  Matrices pivots;
  Matrices shifts;
  Matrices side_shifts;

  Kept(const Problem& problem, Scratch& scratch) {
    if (equilibrates(problem)) {
      lu = scratch.take(problem.dtype, problem.cols, problem.rows).transpose();  // for the swaps
      pivots = scratch.take(Dtype::int32, problem.rows);
      shifts = scratch.take(Dtype::int32, problem.rows, 2);
    }
    side_shifts = scratch.take(Dtype::int32, Task::needs(problem).sides);
  }
};

/// Copies `a` to `kept.lu`, scaled.
void equilibrate(const Schedule& schedule, const Matrices& a, const Kept& kept) {
  if (!a.by_rows()) copy(schedule, a, kept.lu);
  schedule.launch(ScaleLines{a.by_rows() ? a : Matrices{}, kept.lu, kept.shifts, false}, a.dtype,
                  {divide_up(a.rows, ScaleLines::rows_of_a_part)});
  schedule.launch(ScaleLines{{}, kept.lu, kept.shifts, true}, a.dtype,
                  {divide_up(a.cols, ScaleLines::cols_of_a_part)});
}

/// Updates the columns [cut, end) by the factored ones [begin, cut): trsm for U, then gemm for the
/// trailing matrix.
void eliminate(const Schedule& schedule, const Matrices& a, int begin, int cut, int end) {
  const Matrices l = a.block(begin, begin, a.rows - begin, cut - begin);
  const Matrices u = a.block(begin, cut, l.cols, end - cut);
  triangular::solve(schedule, {l.row_range(0, l.cols), false, true}, u);
  multiply(schedule, -1, l.from(l.cols, 0), u, 1, a.block(cut, cut, a.rows - cut, u.cols));
}

void factor_by_strips(const Schedule& schedule, const Matrices& a, const Matrices& lu,
                      const Matrices& pivots, const Scratch& scratch) {
  StripsJob job{strips::job_for(schedule, a, lu, pivots, pivots.rows, scratch)};
  strips::take_whole_columns(schedule, job, pipeline::offers_bytes(size_of(lu.dtype)));
  strips::clear_counters(schedule, job);
  launch(job, lu.dtype, {schedule.device, schedule.stream});
}

/// Factors the columns [begin, end) recursively. Each panel's swaps are applied to whole rows at
/// once.
// NOLINTNEXTLINE(misc-no-recursion): the width halves
void factor_columns(const Schedule& schedule, const Work& work, int begin, int end,
                    const Scratch& scratch) {
  const Matrices rest = work.lu.from(begin, 0);
  const int width = end - begin;
  const Matrices panel = rest.col_range(begin, width);
  const bool by_strips = strips::suits_lu(schedule, panel);
  const int narrow = panel_width(schedule, rest.dtype, rest.rows);
  const int pipelined =
      pipeline::is_crowded(schedule) && work.pivots.rows <= max_narrow_panels * narrow
          ? 0
          : pipeline::panel_width(schedule, pipeline::Method::lu, rest.dtype, rest.rows);
  if (const int widest = pipelined > 0 ? pipelined : narrow; !by_strips && width > widest) {
    const int cut = begin + blocked::cut_of(width, widest);
    factor_columns(schedule, work, begin, cut, scratch);
    eliminate(schedule, work.lu, begin, cut, end);
    factor_columns(schedule, work, cut, end, scratch);
    return;
  }
  const bool is_whole = width == work.lu.cols;
  const Matrices pivots = (is_whole ? work.pivots : work.panel_pivots).row_range(0, width);
  if (by_strips) {
    factor_by_strips(schedule, panel, panel, pivots, scratch);
  } else if (pipelined > 0) {
    pipeline::factor(schedule, pipeline::Method::lu, panel, pivots, scratch);
  } else {
    factor_panel(on_chip, schedule, leaf_problem(schedule, lu_factor, panel), panel, pivots,
                 scratch);
  }
  if (!is_whole)
    swap_rows(schedule, {rest, pivots, false, begin, width, work.pivots.row_range(begin, width)});
}

Matrices take_panel_pivots(Scratch& scratch, const blocked::Tuning& tuning, std::int64_t steps) {
  const int widest = std::max({tuning.panel, tuning.pipelined_panel, tuning.strip_rows});
  return scratch.take(Dtype::int32, std::min<std::int64_t>(steps, widest));
}

void factor(const Schedule& schedule, const Matrices& a, const Matrices& lu, const Matrices& pivots,
            Scratch scratch) {
  if (strips::suits_lu(schedule, lu)) {
    factor_by_strips(schedule, a, lu, pivots, scratch);
    return;
  }
  const Work work{lu, pivots, take_panel_pivots(scratch, schedule.tuning, pivots.rows)};
  if (a.at.data != lu.at.data) copy(schedule, a, lu);
  factor_columns(schedule, work, 0, pivots.rows, scratch);
  eliminate(schedule, lu, 0, pivots.rows, a.cols);
}

void solve_with(const Problem& problem, const Task& task, const Routines& routines,
                const Schedule& schedule, const Matrices& a, const Matrices& pivots,
                const Kept& kept, Scratch scratch) {
  const std::int64_t sides = Task::needs(problem).sides;
  const Matrices x = blocked::matrices_of(task.x, a.dtype, sides, a.rows).transpose();
  ScaleSides scaling{{}, x, kept.shifts, kept.side_shifts};
  if (task.b.data != nullptr) {
    scaling.b = blocked::matrices_of(task.b, a.dtype, sides, a.rows).transpose();
  }
  const blocked::Blocks strips{divide_up(sides, ScaleSides::strip), ScaleSides::lanes};
  // Such a solve is so short that two more launches would show, so its kernel does the scaling.
  const bool streams = !routines.substitute && task.swaps == Swaps::none && !scaling.b.empty() &&
                       kept.shifts.empty() && triangular::streams(schedule, x);
  if (!streams) schedule.launch(scaling, a.dtype, strips);
  const auto swap = [&](bool undo) {
    swap_rows(schedule,
              {.a = x, .pivots = pivots, .undo = undo, .from_one = task.from_one && !task.factors});
  };
  if (task.swaps == Swaps::before) swap(false);
  const auto substitute = [&](const Matrices& triangle, bool upper, Diagonal diagonal) {
    if (diagonal == Diagonal::absent) return;
    const triangular::Triangle factor{triangle, upper, diagonal == Diagonal::unit};
    if (streams) {
      const bool is_last = upper || task.upper == Diagonal::absent;
      triangular::stream(schedule, factor, x,
                         {std::exchange(scaling.b, {}), kept.side_shifts, is_last});
    } else if (routines.substitute) {
      routines.substitute(schedule, factor, x, scratch);
    } else {
      triangular::solve_with_scratch(schedule, factor, x, scratch);
    }
  };
  substitute(a, false, task.lower);
  substitute(task.mirrors ? a.adjoint() : a, true, task.upper);
  if (task.swaps == Swaps::after) swap(true);
  scaling.restores = true;
  if (!streams) schedule.launch(scaling, a.dtype, strips);
}

}  // namespace

std::size_t kept_scratch(const Problem& problem) {
  Scratch scratch;
  const Kept kept(problem, scratch);
  return scratch.bytes();
}

// The on-chip kernel's task describes the operation here too.
void enqueue(const Problem& problem, const Routines& routines, const Schedule& schedule,
             const Buffers& buffers, Scratch scratch) {
  const Task task = Task::bind(problem, buffers);
  const Dtype dtype = problem.dtype;
  const int steps = static_cast<int>(std::min(problem.rows, problem.cols));
  Matrices a = blocked::matrices_of(task.a, dtype, problem.rows, problem.cols);
  Matrices pivots = blocked::matrices_of(task.given_pivots, Dtype::int32, steps, 1);
  if (task.conjugates) a = a.conjugate();
  const Kept kept(problem, scratch);
  if (task.equilibrates) {
    equilibrate(schedule, a, kept);
    a = kept.lu;
    pivots = problem.options.factors ? blocked::matrices_of(task.pivots, Dtype::int32, steps, 1)
                                     : kept.pivots;
    routines.factor(schedule, a, a, pivots, scratch);
  } else if (task.factors) {
    const Matrices given = std::exchange(a, blocked::matrices_of(task.lu, dtype, a.rows, a.cols));
    pivots = blocked::matrices_of(task.pivots, Dtype::int32, steps, 1);
    routines.factor(schedule, given, a, pivots, scratch);
  }
  const bool divides = task.lower == Diagonal::stored || task.upper == Diagonal::stored;
  summarize(schedule, {a, !divides, buffers.info, pivots.at, task.det, task.log_abs, kept.shifts});
  if (task.permutation.data != nullptr) {
    const Input swaps = as_input(pivots.at);
    permutation::plan({pivots_to_permutation, Dtype::int32, schedule.batch, a.rows, steps},
                      schedule.device)
        .enqueue({{&swaps, 1}, {&task.permutation, 1}}, {}, schedule.stream);
  }
  if (task.x.data != nullptr)
    solve_with(problem, task, routines, schedule, a, pivots, kept, scratch);
  if (problem.options.factors) {
    schedule.launch(UnscaleFactors{a, pivots, kept.shifts}, dtype, {1, max_block_size});
    copy(schedule, a, blocked::matrices_of(task.lu, dtype, a.rows, a.cols));
  }
  if (task.from_one && task.pivots.data != nullptr) schedule.launch(Renumbering{pivots}, dtype, {});
}

void summarize(const Schedule& schedule, const Summary& summary) {
  if (summary.info == nullptr && summary.det.data == nullptr) return;
  schedule.launch(summary, summary.a.dtype, {});
}

std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning) {
  const std::size_t solving =
      triangular::solve_scratch(tuning, problem.dtype, problem.rows, Task::needs(problem).sides);
  if (!factors(problem)) return kept_scratch(problem) + solving;
  Scratch pivots;
  take_panel_pivots(pivots, tuning, std::min(problem.rows, problem.cols));
  return kept_scratch(problem) + solving + pivots.bytes() +
         std::max(
             {panel_scratch(on_chip, lu_factor, tuning, problem.dtype, problem.rows, problem.cols),
              pipeline::scratch_for(tuning, problem.dtype, problem.rows, problem.cols),
              strips::scratch_for(tuning, problem.dtype, problem.rows, problem.cols)});
}

Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning) {
  return plan_of(problem, device, tuning, factors(problem) ? "LU" : "substitution",
                 blocked_workspace(problem, tuning),
                 std::bind_front(enqueue, problem, Routines{factor, {}}));
}

}  // namespace shoal::lu
