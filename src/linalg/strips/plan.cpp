#include "linalg/strips/plan.hpp"

#include <algorithm>

#include "linalg/blocked/mail.hpp"
#include "linalg/strips/tuning.hpp"

namespace shoal::strips {
namespace {

int rows_of_a_warp(Dtype dtype) { return warp_tiles(is_complex(dtype)) * side; }

void take_mail(blocked::Scratch& scratch, Dtype dtype, std::int64_t rows, std::int64_t count,
               Job& job) {
  job.steps = divide_up(count, side);
  job.warps = warps_for(dtype, rows);
  const std::int64_t tiles = job.warps * warp_tiles(is_complex(dtype)) + 1;
  job.counters = scratch.take(Dtype::float64, 1 + job.warps);
  job.mail = scratch.take(dtype, job.steps * tiles * tile_entries);
}

int max_rows(const blocked::Tuning& tuning, Dtype dtype) {
  return std::min(tuning.strip_rows, max_warps * rows_of_a_warp(dtype));
}

/// The shared memory of a `Block`, without its method's.
std::size_t block_bytes(Dtype dtype, int warps) {
  return wide_bytes(is_complex(dtype)) * 2 * side * weights_stride +
         warps * stages_bytes(size_of(dtype), warp_tiles(is_complex(dtype)) + 1);
}

bool has_room(const DeviceProperties& device, Dtype dtype, int warps) {
  return fits(device, block_bytes(dtype, warps) + sums_bytes(is_complex(dtype), warps));
}

}  // namespace

int warps_for(Dtype dtype, std::int64_t rows) { return divide_up(rows, rows_of_a_warp(dtype)); }

bool serves(const DeviceProperties& device, const blocked::Tuning& tuning, Dtype dtype,
            std::int64_t rows, std::int64_t count) {
  return device.fp64_tensor_cores && rows <= max_rows(tuning, dtype) &&
         std::min(rows, count) >= tuning.strip_columns &&
         has_room(device, dtype, warps_for(dtype, rows));
}

std::size_t mail_bytes(Dtype dtype, std::int64_t rows, std::int64_t count) {
  Job job{};
  blocked::Scratch scratch;
  take_mail(scratch, dtype, rows, count, job);
  return scratch.bytes();
}

std::size_t scratch_for(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                        std::int64_t count) {
  rows = std::min<std::int64_t>(rows, max_rows(tuning, dtype));
  count = std::min(count, rows);
  return count < tuning.strip_columns ? 0 : mail_bytes(dtype, rows, count);
}

Job job_for(const blocked::Schedule& schedule, const Matrices& from, const Matrices& to,
            const Matrices& scalars, int count, blocked::Scratch scratch) {
  Job job{.from = from, .to = to, .scalars = scalars, .batch = static_cast<int>(schedule.batch)};
  take_mail(scratch, to.dtype, to.rows, count, job);
  return job;
}

void take_whole_columns(const blocked::Schedule& schedule, Job& job, std::size_t method_bytes) {
  const Dtype dtype = job.to.dtype;
  const std::size_t bytes = block_bytes(dtype, job.warps) + method_bytes;
  job.blocks = divide_up(job.to.cols, width);
  job.shape = {TeamKind::block, job.warps * warp_lanes, 1, static_cast<int>(bytes)};
  set_window(schedule, job, whole_strips_at_once * job.warps);
}

void set_window(const blocked::Schedule& schedule, Job& job, int warps) {
  const int most = std::max(schedule.properties.processors * max_warps / warps, 1);
  job.window = divide_up(job.batch, divide_up(job.batch, most));
}

void clear_counters(const blocked::Schedule& schedule, const Job& job) {
  clear_mail(schedule, job.counters);
}

}  // namespace shoal::strips
