#include "linalg/qr/blocked_pivoted.hpp"

#include <algorithm>

#include "linalg/blocked/product.hpp"
#include "linalg/qr/blocked_pivoted_jobs.hpp"
#include "linalg/qr/resident_pivoted.hpp"
#include "linalg/reduction/panel.hpp"

namespace shoal::qr {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using reduction::Form;

/// A lone thread block reads this many times faster than its multiprocessor's share of the
/// bandwidth.
constexpr int lone_block_gain = 3;
/// The width of a panel on one thread block. With less, the trailing updates cost more than the
/// launches saved.
constexpr int fewest_steps = 10;
constexpr int most_steps = 16;

Pivoting take_pivoting(blocked::Scratch& scratch, const Matrices& a, const Matrices& order) {
  return {a,
          order,
          scratch.take(real_dtype(a.dtype), a.cols),
          scratch.take(real_dtype(a.dtype), a.cols),
          scratch.take(Dtype::int32, 1),
          scratch.take(Dtype::int32, 2)};
}

void factor_by_panels(const Schedule& schedule, const Pivoting& pivoting, const Matrices& tau,
                      const Matrices& room) {
  const Matrices& a = pivoting.a;
  for (int first = 0; first < tau.rows; first += room.cols) {
    const Matrices right = room.col_range(0, std::min(room.cols, tau.rows - first));
    const int end = first + right.cols;
    schedule.launch(PivotedPanel{pivoting, tau, right, first}, a.dtype,
                    {1, PivotedPanel::lanes, PivotedPanel::on_chip_bytes(a, right.cols)});
    multiply(schedule, -1, a.from(end, 0).col_range(first, right.cols),
             right.from(end, 0).adjoint(), 1, a.from(end, end));
  }
}

void factor_by_steps(const Schedule& schedule, const Pivoting& pivoting, const Matrices& tau,
                     blocked::Scratch scratch) {
  reduction::Panels panels(scratch, schedule.tuning, Form::triangular, pivoting.a, tau);
  for (int j = 0; j < tau.rows; j += panels.width())
    panels.factor(schedule, j, std::min(j + panels.width(), tau.rows), j, PivotedPhases{pivoting});
}

}  // namespace

std::size_t pivoted_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                            std::int64_t cols) {
  blocked::Scratch scratch;
  take_pivoting(scratch, blocked::matrices_of(Output{}, dtype, rows, cols), {});
  return scratch.bytes() + std::max(panel_scratch(tuning, Form::triangular, dtype, rows, cols),
                                    resident_scratch(dtype, rows, cols));
}

int one_block_steps(const Schedule& schedule, const Matrices& a) {
  const blocked::Tuning& tuning = schedule.tuning;
  const double bytes = static_cast<double>(size_of(a.dtype)) * a.rows * a.cols;
  const double busy = static_cast<double>(lone_block_gain * schedule.batch) /
                      std::max(schedule.properties.processors, 1);
  if (bytes * std::max(1 - busy, 0.0) >= tuning.one_block_bytes) return 0;
  const int wanted = std::min(reduction::panel_width(tuning, std::min(a.rows, a.cols)), most_steps);
  // The rest stays L1 cache, which the loads in flight need.
  const std::size_t room = schedule.on_chip_bytes() / 4 * 3;
  for (int steps = wanted; steps >= std::min(wanted, fewest_steps); --steps) {
    if (PivotedPanel::on_chip_bytes(a, steps) <= room) return steps;
  }
  return 0;
}

void factor_pivoted_blocked(const Schedule& schedule, const householder::Reflectors& a,
                            const Matrices& order, const Matrices& pinned,
                            blocked::Scratch scratch) {
  const Dtype dtype = a.packed.dtype;
  const Pivoting pivoting = take_pivoting(scratch, a.packed, order);
  schedule.launch(PinColumns{pivoting, pinned}, dtype,
                  {divide_up(a.packed.rows + 1, Pivoting::lanes), Pivoting::lanes});
  const auto resident = plan_resident(schedule, a, order, pivoting.pinned);
  if (resident && run_resident(schedule, *resident, scratch)) return;
  schedule.launch(MeasureColumns{pivoting}, dtype,
                  {a.packed.cols, std::min(divide_up(a.packed.rows, 8), +Pivoting::lanes)});
  if (const int steps = one_block_steps(schedule, a.packed)) {
    factor_by_panels(schedule, pivoting, a.tau, scratch.take(dtype, a.packed.cols, steps));
  } else {
    factor_by_steps(schedule, pivoting, a.tau, scratch);
  }
}

}  // namespace shoal::qr
