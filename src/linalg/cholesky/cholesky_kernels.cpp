// One launch loads a matrix, factors it and stores the factor.
#include "linalg/cholesky/factor.hpp"
#include "linalg/cholesky/failure.hpp"
#include "linalg/cholesky/in_registers.hpp"
#include "linalg/cholesky/task.hpp"
#include "linalg/direct/kernel.hpp"

namespace shoal::cholesky {

template <class Frame>
SHOAL_DEVICE void Task::run(const Frame& frame) const {
  using T = typename Frame::T;
  const int n = frame.lines();
  const auto finish = [&](const auto& l, int info) {
    frame.sync_crew();
    if (info != 0 && frame.has_item()) {
      for_lanes(frame.team(), 0, n,
                [&](int i) { leave_failed_row(l, frame.given(a), n, info, partial, i); });
    }
    frame.report(info);
  };
  if constexpr (Frame::skips_staging) {
    const auto l = frame.stored(factor);
    const Columns<T, std::int64_t> columns{l.data, l.row_stride, l.col_stride};
    finish(l, factor_in_registers(frame.registers(), n, frame.given(a), columns, frame.has_item(),
                                  frame.relays()));
  } else {
    frame.load(a, n, direct::Part::to_diagonal);
    frame.finish_loading();
    const auto l = frame.matrix();
    if constexpr (Frame::has_registers) {
      const Columns<T, int> columns{l.near, l.stride, 1};
      finish(l, factor_in_registers(frame.registers(), n, columns, columns, true, frame.relays()));
    } else {
      finish(l, factor_in_place(frame.team(), l, n));
    }
    frame.sync_crew();
    frame.store(factor, n, n);
  }
}

}  // namespace shoal::cholesky

SHOAL_LAUNCH_BY_DTYPE(direct::TaskJob<cholesky::Task>);
