#include "linalg/reduction/reduction.hpp"

#include <algorithm>

#include "linalg/reduction/panel.hpp"

namespace shoal::reduction {
namespace {

using large::Schedule;
using large::Scratch;

void complete(const Schedule& schedule, const Completion& job) {
  schedule.launch(job, job.x.dtype, blocks_of(job));
}

void copy_bands(const Schedule& schedule, const Bands& job) {
  schedule.launch(job, job.a.dtype, {divide_up(job.a.cols, Bands::lanes), Bands::lanes});
}

/// Multiplies the rows of `a` up to `first` by the reflectors from `first` to `end`.
void reflect_top_rows(const Schedule& schedule, const Matrices& a, const Matrices& tau, int first,
                      int end, const Scratch& scratch) {
  const large::Reflectors panel = lower_reflectors(a, tau).range(first, end - first);
  apply(schedule, {panel.packed.conjugate(), panel.tau.conjugate()}, true,
        a.row_range(0, first + 1).from(0, first + 1).transpose(), scratch);
}

/// The rows above a panel are not read at each of its steps. A Hermitian matrix has none to keep.
void reduce_on_both_sides(const Schedule& schedule, Form form, const Matrices& a,
                          const Matrices& tau, Scratch scratch) {
  const bool hermitian = form == Form::tridiagonal;
  Panel panel(scratch, schedule.tuning, form, a);
  complete(schedule, panel.start(schedule, 0, 1, 1));
  for (int first = 0; first < a.cols - 1; first += panel.width()) {
    const int end = std::min(first + panel.width(), a.cols - 1);
    for (int j = first; j < end; ++j) {
      complete(schedule, panel.reflect_both(schedule, j, (hermitian ? j : first) + 1, tau));
    }
    panel.update(schedule, (hermitian ? end : first) + 1, end + 1);
    if (!hermitian) reflect_top_rows(schedule, a, tau, first, end, scratch);
  }
}

}  // namespace

void tridiagonalize(const Schedule& schedule, const Matrices& a, const Matrices& d,
                    const Matrices& e, const Matrices& tau, Scratch scratch) {
  if (a.empty()) return;
  reduce_on_both_sides(schedule, Form::tridiagonal, a, tau, scratch);
  copy_bands(schedule, {a, d, e});
}

std::size_t tridiagonalize_scratch(const large::Tuning& tuning, Dtype dtype, std::int64_t n) {
  return panel_scratch(tuning, Form::tridiagonal, dtype, n, n);
}

void to_hessenberg(const Schedule& schedule, const Matrices& a, const Matrices& tau,
                   Scratch scratch) {
  if (!a.empty()) reduce_on_both_sides(schedule, Form::hessenberg, a, tau, scratch);
}

std::size_t to_hessenberg_scratch(const large::Tuning& tuning, Dtype dtype, std::int64_t n) {
  return panel_scratch(tuning, Form::hessenberg, dtype, n, n) +
         reflectors_scratch(tuning, dtype, panel_width(tuning, n), n, n);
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
  copy_bands(schedule, {a.row_range(0, a.cols).transpose(), d, e});
}

std::size_t bidiagonalize_scratch(const large::Tuning& tuning, Dtype dtype, std::int64_t rows,
                                  std::int64_t cols) {
  return panel_scratch(tuning, Form::bidiagonal, dtype, rows, cols);
}

}  // namespace shoal::reduction
