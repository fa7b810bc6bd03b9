#include "linalg/blocked/screening.hpp"

#include <algorithm>

#include "linalg/blocked/moves.hpp"

namespace shoal::blocked {
namespace {

std::int32_t* take_integer(Scratch& scratch) {
  return static_cast<std::int32_t*>(scratch.take(Dtype::int32, 1).at.data);
}

}  // namespace

Record::Record(Scratch& scratch, Dtype dtype)
    : peaks(scratch.take(real_dtype(dtype), max_peaks)),
      not_finite(take_integer(scratch)),
      exponent(take_integer(scratch)),
      failed(take_integer(scratch)) {}

void screen(const Schedule& schedule, const Matrices& from, Read read, const Matrices& to,
            const Record& record, int ceiling) {
  constexpr int entries_per_part = 8192;
  const int peak_count =
      std::min(divide_up(std::int64_t{to.rows} * to.cols, entries_per_part), +Record::max_peaks);
  const Screen job{from, to, read, record, ceiling, peak_count};
  schedule.launch(FindPeaks{job}, to.dtype, {peak_count, 256});
  schedule.launch(ScaledCopy{job}, to.dtype, squares_of(to));
}

}  // namespace shoal::blocked
