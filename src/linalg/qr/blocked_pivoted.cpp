#include "linalg/qr/blocked_pivoted.hpp"

#include "linalg/qr/blocked_pivoted_jobs.hpp"
#include "linalg/reduction/panel.hpp"

namespace shoal::qr {
namespace {

using large::Matrices;
using reduction::Form;
using reduction::Side;

Pivoting take_pivoting(large::Scratch& scratch, const Matrices& a, const Matrices& order) {
  return {a,
          order,
          scratch.take(real_dtype(a.dtype), a.cols),
          scratch.take(real_dtype(a.dtype), a.cols),
          scratch.take(Dtype::int32, 1),
          scratch.take(Dtype::int32, 1)};
}

}  // namespace

std::size_t pivoted_scratch(const large::Tuning& tuning, Dtype dtype, std::int64_t rows,
                            std::int64_t cols) {
  large::Scratch scratch;
  take_pivoting(scratch, large::matrices_of(Output{}, dtype, rows, cols), {});
  return scratch.bytes() + panel_scratch(tuning, Form::triangular, dtype, rows, cols);
}

void factor_pivoted_blocked(const large::Schedule& schedule, const large::Reflectors& a,
                            const Matrices& order, const Matrices& pinned, large::Scratch scratch) {
  const Dtype dtype = a.packed.dtype;
  const Pivoting pivoting = take_pivoting(scratch, a.packed, order);
  reduction::Panel panel(scratch, schedule.tuning, Form::triangular, a.packed);
  schedule.launch(PinColumns{pivoting, pinned}, dtype,
                  {divide_up(a.packed.rows + 1, Pivoting::lanes), Pivoting::lanes});
  schedule.launch(MeasureColumns{pivoting}, dtype, {a.packed.cols, Pivoting::lanes});
  for (int j = 0; j < a.tau.rows; ++j) {
    const ChoosePivot choose{pivoting, panel.start(schedule, j, 0, j)};
    schedule.launch(choose, dtype, blocks_of(choose.completion));
    const reduction::Completion row = panel.reflect(schedule, Side::left, j, a.tau);
    schedule.launch(
        DowndateNorms{pivoting, row, panel.factor(Side::left), panel.factor(Side::right)}, dtype,
        blocks_of(row));
    if ((j + 1) % panel.width() == 0) panel.update(schedule, j + 1, j + 1);
  }
}

}  // namespace shoal::qr
