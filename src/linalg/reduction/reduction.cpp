#include "linalg/reduction/reduction.hpp"

#include <algorithm>

#include "linalg/blocked/moves.hpp"
#include "linalg/reduction/panel.hpp"
#include "linalg/reduction/residence.hpp"
#include "linalg/reduction/tiled.hpp"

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

/// How the last columns are reduced in one launch.
class Ending {
 public:
  Ending(const Schedule& schedule, Form form, const Matrices& a, const Scratch& whole)
      : schedule_(schedule),
        form_(form),
        a_(a),
        whole_(whole),
        tiled_(tiled_order(schedule, form, a)),
        order_(tiled_ > 0 ? tiled_ : resident_order(schedule, form, a)) {}

  /// Reduces what the panels have left of the matrix, from column `done` on, if it is time for
  /// that. Returns whether it did. After a panel, the `panel` has that column.
  [[nodiscard]] bool finishes(const Matrices& tau_left, const Matrices& tau, const Panel& panel,
                              int done, const Scratch& scratch) const {
    if (a_.cols - done > order_) return false;
    const Matrices rest = a_.from(done, done);
    const Matrices left = tau_left.empty() ? tau_left : tau_left.from(done, 0);
    const auto job =
        tiled_ > 0 ? std::nullopt : plan_resident(schedule_, form_, rest, left, tau.from(done, 0));
    if (tiled_ == 0 && !job) return false;
    const int head = tau_left.empty() ? done + 1 : done;
    if (done > 0) copy(schedule_, panel.x().from(head, 0), a_.col_range(done, 1).from(head, 0));
    if (job) return run_resident(schedule_, *job, scratch);
    reduce_in_tiles(schedule_, form_, rest, left, tau.from(done, 0), whole_);
    return true;
  }

 private:
  const Schedule& schedule_;
  Form form_;
  Matrices a_;
  Scratch whole_;
  int tiled_;
  int order_;
};

/// Tiles take the memory that the panels no longer need.
std::size_t scratch_with_ending(const blocked::Tuning& tuning, Form form, Dtype dtype,
                                std::int64_t rows, std::int64_t cols) {
  return std::max(
      panel_scratch(tuning, form, dtype, rows, cols) + resident_scratch(dtype, rows, cols),
      tiled_scratch(tuning, form, dtype, rows, cols));
}

}  // namespace

void tridiagonalize(const Schedule& schedule, const Matrices& a, const Matrices& d,
                    const Matrices& e, const Matrices& tau, Scratch scratch) {
  if (a.empty()) return;
  const int n = a.cols;
  const Ending ending(schedule, Form::tridiagonal, a, scratch);
  Panel panel(scratch, schedule.tuning, Form::tridiagonal, a);
  for (int done = 0; done < n - 1;) {
    if (ending.finishes({}, tau, panel, done, scratch)) break;
    if (done == 0) complete(schedule, panel.start(schedule, 0, 1, 1));
    for (const int end = std::min(done + panel.width(), n - 1); done < end; ++done)
      complete(schedule, panel.reflect_both(schedule, done, done + 1, tau));
    panel.update(schedule, done + 1, done + 1);
  }
  copy_diagonals(schedule, {a, d, e});
}

std::size_t tridiagonalize_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t n) {
  return scratch_with_ending(tuning, Form::tridiagonal, dtype, n, n);
}

void to_hessenberg(const Schedule& schedule, const Matrices& a, const Matrices& tau,
                   Scratch scratch) {
  if (a.empty()) return;
  if (tiled_order(schedule, Form::hessenberg, a) > 0) {
    reduce_in_tiles(schedule, Form::hessenberg, a, {}, tau, scratch);
    return;
  }
  const auto resident = plan_resident(schedule, Form::hessenberg, a, {}, tau);
  if (resident && run_resident(schedule, *resident, scratch)) return;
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
  return std::max(
      {panel_scratch(tuning, Form::hessenberg, dtype, n, n) +
           householder::reflectors_scratch(tuning, dtype, panel_width(tuning, n), n, n),
       n <= tuning.resident_order ? resident_scratch(dtype, n, n) : 0,
       n <= tuning.tiled_order ? tiled_scratch(tuning, Form::hessenberg, dtype, n, n) : 0});
}

void bidiagonalize(const Schedule& schedule, const Matrices& a, const Matrices& d,
                   const Matrices& e, const Matrices& tau_left, const Matrices& tau_right,
                   Scratch scratch) {
  if (a.empty()) return;
  const Ending ending(schedule, Form::bidiagonal, a, scratch);
  Panel panel(scratch, schedule.tuning, Form::bidiagonal, a);
  for (int j = 0; j < a.cols; ++j) {
    if (j % panel.width() == 0 && ending.finishes(tau_left, tau_right, panel, j, scratch)) break;
    if (j == 0) complete(schedule, panel.start(schedule, 0, 0, 0));
    complete(schedule, panel.reflect(schedule, Side::left, j, tau_left));
    if (j + 1 == a.cols) break;
    complete(schedule, panel.reflect(schedule, Side::right, j, tau_right));
    if ((j + 1) % panel.width() == 0) panel.update(schedule, j + 1, j + 2);
  }
  copy_diagonals(schedule, {a.row_range(0, a.cols).transpose(), d, e});
}

std::size_t bidiagonalize_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                                  std::int64_t cols) {
  return scratch_with_ending(tuning, Form::bidiagonal, dtype, rows, cols);
}

}  // namespace shoal::reduction
