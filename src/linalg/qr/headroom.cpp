#include "linalg/qr/headroom.hpp"

#include <algorithm>

namespace shoal::qr {
namespace {

/// A batch gets about so many blocks. The later steps nearly always return at once, so they take
/// fewer.
constexpr std::int64_t blocks_to_check = 4096;
constexpr std::int64_t blocks_to_scale = 256;

void launch(const blocked::Schedule& schedule, Headroom job) {
  if (job.a.empty()) return;
  const auto parts_for = [&](std::int64_t blocks) {
    return std::min(divide_up(blocks, schedule.batch), job.flags.rows);
  };
  job.checks = parts_for(blocks_to_check);
  job.parts = job.step == Headroom::Step::check ? job.checks : parts_for(blocks_to_scale);
  schedule.launch(job, job.a.dtype, {job.parts, 256});
}

}  // namespace

blocked::Matrices take_headroom_flags(blocked::Scratch& scratch, std::int64_t rows,
                                      std::int64_t cols) {
  constexpr std::int64_t entries_of_a_part = 4096;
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
