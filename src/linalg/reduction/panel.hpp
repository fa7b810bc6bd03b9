// The panel factorization that the reductions and the pivoted QR share (latrd, labrd, lahr2,
// laqps).
//
// Within a panel the update is deferred: the current matrix is a - L R^H, and each reflector adds
// columns to the factors L and R. A reflector takes two phases. A *pass* makes it from a row or
// column x and multiplies the matrix by it. A *completion* adds up the pass's partial sums and
// computes the next x. A GPU runs all the phases in one launch, and holds what it can of a on chip.
#pragma once

#include "linalg/blocked/mail.hpp"
#include "linalg/reduction/panel_job.hpp"

namespace shoal::reduction {

class Panels {
 public:
  /// Takes `panel_scratch` from `scratch`. `a` has contiguous columns aligned to 16 bytes. Only the
  /// bidiagonal form has a `tau_right`.
  Panels(blocked::Scratch& scratch, const blocked::Tuning& tuning, Form form, const Matrices& a,
         const Matrices& tau, const Matrices& tau_right = {});

  /// The most columns of a panel.
  [[nodiscard]] int width() const { return width_; }

  /// Finds the reflectors for the columns [first, end), and applies them to the rest of the matrix.
  /// The rows before `first_row` are left alone.
  template <class Phases = Reflections>
  void factor(const blocked::Schedule& schedule, int first, int end, int first_row,
              const Phases& phases = {}) {
    PanelLaunch<Phases> work{plan(schedule, first, end, first_row), phases};
    PanelJob& job = work.job;
    const Dtype dtype = job.x.dtype;
    const int count = job.end_phase = Phases::count(job);
    if (job.parts == 1) {
      launch(work, dtype, {schedule.device, schedule.stream});
    } else if (ready_barrier(schedule) && blocked::try_together(schedule, work, dtype)) {
      job_.arrived += std::int64_t{count - 1} * job.parts;
    } else {
      job.held = 0;
      job.at_once = job.batch;
      for (; job.first_phase < count; ++job.first_phase) {
        job.end_phase = job.first_phase + 1;
        launch(work, dtype, {schedule.device, schedule.stream});
      }
    }
    update(schedule, job, end);
  }

 private:
  [[nodiscard]] PanelJob plan(const blocked::Schedule& schedule, int first, int end,
                              int first_row) const;
  /// Clears its counter, the first time. Returns false where blocks may not wait for each other.
  bool ready_barrier(const blocked::Schedule& schedule) const;
  static void update(const blocked::Schedule& schedule, const PanelJob& job, int end);

  int width_;
  PanelJob job_;
};

/// The panel width for a matrix whose shorter side is `steps`.
int panel_width(const blocked::Tuning& tuning, std::int64_t steps);

/// The scratch bytes per matrix of `Panels`.
std::size_t panel_scratch(const blocked::Tuning& tuning, Form form, Dtype dtype, std::int64_t rows,
                          std::int64_t cols);

/// The most blocks that share each matrix in a panel that starts with all of `a` left.
int panel_parts(const blocked::Schedule& schedule, Form form, const Matrices& a);

/// An estimate of the microseconds for each column of a panel that starts with all of `a` left.
double panel_column_time(const blocked::Schedule& schedule, Form form, const Matrices& a);

}  // namespace shoal::reduction
