// One launch loads a matrix, factors it and stores the factor.
#include "linalg/cholesky/factor.hpp"
#include "linalg/cholesky/failure.hpp"
#include "linalg/cholesky/task.hpp"
#include "linalg/direct/kernel.hpp"

namespace shoal::cholesky {

template <class Frame>
SHOAL_DEVICE void Task::run(const Frame& frame) const {
  const int n = frame.lines();
  const auto l = frame.matrix();
  frame.load(a, n, direct::Part::to_diagonal);
  frame.finish_loading();
  const int info = factor_in_place(frame.team(), l, n);
  frame.sync_crew();
  if (info != 0 && frame.has_item()) {
    const InputView<typename Frame::T> given(a, frame.item());
    for_lanes(frame.team(), 0, n, [&](int i) { leave_failed_row(l, given, n, info, partial, i); });
  }
  frame.report(info);
  frame.sync_crew();
  frame.store(factor, n, n);
}

}  // namespace shoal::cholesky

SHOAL_LAUNCH_BY_DTYPE(direct::TaskJob<cholesky::Task>);
