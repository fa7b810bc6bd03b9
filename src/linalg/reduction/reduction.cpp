#include "linalg/reduction/reduction.hpp"

#include <algorithm>

#include "linalg/blocked/moves.hpp"
#include "linalg/reduction/panel.hpp"
#include "linalg/reduction/tuning.hpp"

namespace shoal::reduction {
namespace {

using blocked::Schedule;
using blocked::Scratch;

void complete(const Schedule& schedule, const Completion& job) {
  schedule.launch(job, job.x.dtype, blocks_of(job));
}

void copy_diagonals(const Schedule& schedule, const CopyDiagonals& job) {
  schedule.launch(job, job.a.dtype,
                  {divide_up(job.a.cols, CopyDiagonals::lanes), CopyDiagonals::lanes});
}

/// Applies the reflectors [first, end) from the right to the rows up to `first`, which the panel
/// skipped.
void reflect_top_rows(const Schedule& schedule, const Matrices& a, const Matrices& tau, int first,
                      int end, const Scratch& scratch) {
  const householder::Reflectors panel = lower_reflectors(a, tau).range(first, end - first);
  householder::apply(schedule, {panel.packed.conjugate(), panel.tau.conjugate()}, true,
                     a.row_range(0, first + 1).from(0, first + 1).transpose(), scratch);
}

Step take_step(Scratch& scratch, const Matrices& a, const Matrices& tau) {
  return {a, tau, scratch.take(a.dtype, a.rows, 2), scratch.take(a.dtype, a.rows, 2)};
}

std::size_t on_chip_for_step(Dtype dtype, std::size_t order) {
  return Step::vectors_on_chip * (round_up(order * size_of(dtype), 16) + 16);
}

/// An unblocked step takes one launch where a panel's takes two, but moves four times the bytes.
bool steps_are_faster(const Schedule& schedule, Dtype dtype, std::size_t order) {
  return schedule.batch * order * order * size_of(dtype) <= schedule.tuning.cache_bytes &&
         on_chip_for_step(dtype, order) <= schedule.on_chip_bytes();
}

/// Reduces the columns from `first` on, unblocked.
void reduce_by_steps(const Schedule& schedule, const Matrices& a, const Matrices& tau, int first,
                     Scratch scratch) {
  const int n = a.cols;
  Step step = take_step(scratch, a, tau);
  const auto blocks = [&] { return divide_up(n - 1 - step.column, Step::lanes / step.sharers); };
  for (step.column = first; step.column < n; ++step.column) {
    step.is_first = step.column == first;
    step.sharers = Step::max_sharers;
    while (step.sharers > Step::min_sharers &&
           blocks() * schedule.batch > std::int64_t{step_blocks} * schedule.properties.processors) {
      step.sharers /= 2;
    }
    schedule.launch(
        step, a.dtype,
        {std::max(blocks(), 1), Step::lanes, on_chip_for_step(a.dtype, n - step.column)});
  }
  copy(schedule, step.lines.block(n - 1, (n - 1) % 2, 1, 1), a.from(n - 1, n - 1));
}

}  // namespace

void tridiagonalize(const Schedule& schedule, const Matrices& a, const Matrices& d,
                    const Matrices& e, const Matrices& tau, Scratch scratch) {
  if (a.empty()) return;
  const int n = a.cols;
  int done = 0;
  const auto needs_panel = [&] {
    return done < n - 1 && !steps_are_faster(schedule, a.dtype, n - done);
  };
  if (needs_panel()) {
    Scratch own = scratch;
    Panel panel(own, schedule.tuning, Form::tridiagonal, a);
    complete(schedule, panel.start(schedule, 0, 1, 1));
    while (needs_panel()) {
      for (const int end = std::min(done + panel.width(), n - 1); done < end; ++done) {
        complete(schedule, panel.reflect_both(schedule, done, done + 1, tau));
      }
      panel.update(schedule, done + 1, done + 1);
    }
    copy(schedule, panel.x().from(done + 1, 0), a.col_range(done, 1).from(done + 1, 0));
  }
  reduce_by_steps(schedule, a, tau, done, scratch);
  copy_diagonals(schedule, {a, d, e});
}

std::size_t tridiagonalize_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t n) {
  Scratch scratch;
  take_step(scratch, blocked::matrices_of(Output{}, dtype, n, n), {});
  return std::max(scratch.bytes(), panel_scratch(tuning, Form::tridiagonal, dtype, n, n));
}

void to_hessenberg(const Schedule& schedule, const Matrices& a, const Matrices& tau,
                   Scratch scratch) {
  if (a.empty()) return;
  Panel panel(scratch, schedule.tuning, Form::hessenberg, a);
  complete(schedule, panel.start(schedule, 0, 1, 1));
  for (int first = 0; first < a.cols - 1; first += panel.width()) {
    const int end = std::min(first + panel.width(), a.cols - 1);
    for (int j = first; j < end; ++j)
      complete(schedule, panel.reflect_both(schedule, j, first + 1, tau));
    panel.update(schedule, first + 1, end + 1);
    reflect_top_rows(schedule, a, tau, first, end, scratch);
  }
}

std::size_t to_hessenberg_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t n) {
  return panel_scratch(tuning, Form::hessenberg, dtype, n, n) +
         householder::reflectors_scratch(tuning, dtype, panel_width(tuning, n), n, n);
}

void bidiagonalize(const Schedule& schedule, const Matrices& a, const Matrices& d,
                   const Matrices& e, const Matrices& tau_left, const Matrices& tau_right,
                   Scratch scratch) {
  if (a.empty()) return;
  Panel panel(scratch, schedule.tuning, Form::bidiagonal, a);
  complete(schedule, panel.start(schedule, 0, 0, 0));
  for (int j = 0; j < a.cols; ++j) {
    complete(schedule, panel.reflect(schedule, Side::left, j, tau_left));
    if (j + 1 == a.cols) break;
    complete(schedule, panel.reflect(schedule, Side::right, j, tau_right));
    if ((j + 1) % panel.width() == 0) panel.update(schedule, j + 1, j + 2);
  }
  copy_diagonals(schedule, {a.row_range(0, a.cols).transpose(), d, e});
}

std::size_t bidiagonalize_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                                  std::int64_t cols) {
  return panel_scratch(tuning, Form::bidiagonal, dtype, rows, cols);
}

}  // namespace shoal::reduction
