#include "linalg/reduction/reduction.hpp"

#include <algorithm>

#include "linalg/reduction/diagonals_job.hpp"
#include "linalg/reduction/panel.hpp"
#include "linalg/reduction/residence.hpp"
#include "linalg/reduction/tiled.hpp"
#include "linalg/reduction/tuning.hpp"

namespace shoal::reduction {
namespace {

using blocked::Schedule;
using blocked::Scratch;

void copy_diagonals(const Schedule& schedule, const CopyDiagonals& job) {
  schedule.launch(job, job.a.dtype,
                  {divide_up(job.a.cols, CopyDiagonals::lanes), CopyDiagonals::lanes});
}

/// Applies the reflectors [first, end) from the right to the rows up to `first`, which their panels
/// skipped.
void reflect_top_rows(const Schedule& schedule, const Matrices& a, const Matrices& tau, int first,
                      int end, const Scratch& scratch) {
  const householder::Reflectors panel = lower_reflectors(a, tau).range(first, end - first);
  householder::apply(schedule, {panel.packed.conjugate(), panel.tau.conjugate()}, true,
                     a.row_range(0, first + 1).from(0, first + 1).transpose(), scratch);
}

/// Whole panels, and few beside the matrix.
int top_row_width(const blocked::Tuning& tuning, std::int64_t n) {
  const int width = panel_width(tuning, n);
  const auto most = static_cast<int>(std::min<std::int64_t>(n / min_panels, top_row_columns));
  return std::max(most / width, 1) * width;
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
  /// that. Returns whether it did.
  [[nodiscard]] bool finishes(const Matrices& tau_left, const Matrices& tau, int done,
                              const Scratch& scratch) const {
    if (a_.cols - done > order_) return false;
    const Matrices rest = a_.from(done, done);
    const Matrices left = tau_left.empty() ? tau_left : tau_left.from(done, 0);
    const auto job =
        tiled_ > 0 ? std::nullopt : plan_resident(schedule_, form_, rest, left, tau.from(done, 0));
    if (tiled_ == 0 && !job) return false;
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
  Panels panels(scratch, schedule.tuning, Form::tridiagonal, a, tau);
  for (int j = 0; j < n - 1 && !ending.finishes({}, tau, j, scratch); j += panels.width())
    panels.factor(schedule, j, std::min(j + panels.width(), n - 1), j + 1);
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
  Panels panels(scratch, schedule.tuning, Form::hessenberg, a, tau);
  const int width = top_row_width(schedule.tuning, a.cols);
  for (int first = 0; first < a.cols - 1; first += width) {
    const int end = std::min(first + width, a.cols - 1);
    for (int j = first; j < end; j += panels.width())
      panels.factor(schedule, j, std::min(j + panels.width(), end), first + 1);
    reflect_top_rows(schedule, a, tau, first, end, scratch);
  }
}

std::size_t to_hessenberg_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t n) {
  return std::max(
      {panel_scratch(tuning, Form::hessenberg, dtype, n, n) +
           householder::reflectors_scratch(tuning, dtype, top_row_width(tuning, n), n, n),
       n <= tuning.resident_order ? resident_scratch(dtype, n, n) : 0,
       n <= tuning.tiled_order ? tiled_scratch(tuning, Form::hessenberg, dtype, n, n) : 0});
}

void bidiagonalize(const Schedule& schedule, const Matrices& a, const Matrices& d,
                   const Matrices& e, const Matrices& tau_left, const Matrices& tau_right,
                   Scratch scratch) {
  if (a.empty()) return;
  const Ending ending(schedule, Form::bidiagonal, a, scratch);
  Panels panels(scratch, schedule.tuning, Form::bidiagonal, a, tau_left, tau_right);
  for (int j = 0; j < a.cols && !ending.finishes(tau_left, tau_right, j, scratch);
       j += panels.width())
    panels.factor(schedule, j, std::min(j + panels.width(), a.cols), j);
  copy_diagonals(schedule, {a.row_range(0, a.cols).transpose(), d, e});
}

std::size_t bidiagonalize_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                                  std::int64_t cols) {
  return scratch_with_ending(tuning, Form::bidiagonal, dtype, rows, cols);
}

}  // namespace shoal::reduction
