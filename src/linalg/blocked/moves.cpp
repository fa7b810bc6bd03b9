#include "linalg/blocked/moves.hpp"

#include <algorithm>

namespace shoal::blocked {

Blocks squares_of(const Matrices& a) {
  return {std::int64_t{divide_up(a.rows, Copy::side)} * divide_up(a.cols, Copy::side), Copy::lanes,
          size_of(a.dtype) * Copy::side * (Copy::side + 1)};
}

void copy(const Schedule& schedule, const Copy& job) {
  schedule.launch(job, job.to.dtype, squares_of(job.to));
}

void copy(const Schedule& schedule, const Matrices& from, const Matrices& to, Keep keep) {
  if (keep == Keep::all && from.at.data == to.at.data && !from.conjugated) return;
  copy(schedule, {from, to, keep});
}

void set_identity(const Schedule& schedule, const Matrices& to) {
  copy(schedule, {to, to, Keep::nothing});
}

void swap_rows(const Schedule& schedule, const RowSwaps& job) {
  if (job.pivots.empty()) return;
  const std::size_t entry = size_of(job.a.dtype);
  const int strips =
      divide_up(job.a.cols - job.skipped, static_cast<int>(RowSwaps::strip_bytes / entry));
  const std::size_t for_each_row = RowSwaps::strip_bytes + entry + 2 * sizeof(int);
  // A block that has its multiprocessor to itself needs more loads in flight.
  const bool is_alone =
      strips > 1 && strips * schedule.batch <= 2 * std::int64_t{schedule.properties.processors};
  schedule.launch(
      job, job.a.dtype,
      {std::max(strips, 1), is_alone ? max_block_size : 128, for_each_row * 2 * RowSwaps::group});
}

}  // namespace shoal::blocked
