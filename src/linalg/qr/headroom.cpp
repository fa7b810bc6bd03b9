#include "linalg/qr/headroom.hpp"

#include <algorithm>

namespace shoal::qr {
namespace {

void launch(const blocked::Schedule& schedule, const Headroom& job) {
  if (!job.a.empty()) schedule.launch(job, job.a.dtype, {job.flags.rows, 256});
}

}  // namespace

blocked::Matrices take_headroom_flags(blocked::Scratch& scratch, std::int64_t rows,
                                      std::int64_t cols) {
  constexpr std::int64_t entries_of_a_part = 2048;
  return scratch.take(Dtype::int32, std::min<std::int64_t>(
                                        (rows * cols + entries_of_a_part - 1) / entries_of_a_part,
                                        Headroom::max_parts));
}

void make_headroom(const blocked::Schedule& schedule, const blocked::Matrices& a,
                   const blocked::Matrices& flags) {
  launch(schedule, {a, flags, Headroom::Step::check});
  launch(schedule, {a, flags, Headroom::Step::scale});
}

void restore_scale(const blocked::Schedule& schedule, const blocked::Matrices& a,
                   const blocked::Matrices& flags, bool triangle) {
  launch(schedule,
         {a, flags, triangle ? Headroom::Step::restore_triangle : Headroom::Step::restore});
}

}  // namespace shoal::qr
