#include "linalg/pipeline/pipeline.hpp"

#include <algorithm>
#include <bit>

#include "linalg/blocked/mail.hpp"
#include "linalg/pipeline/jobs.hpp"

namespace shoal::pipeline {
namespace {

using blocked::Schedule;

// Where a block for each matrix's narrow panel is faster, on an H200.
constexpr int min_width = 64;
constexpr int max_lu_batch = 96;
// With longer columns that panel would be too narrow, so the pipeline takes any batch. LU's blocks
// must then share a multiprocessor.
constexpr std::size_t long_lu_bytes = 11000;
constexpr std::size_t long_qr_bytes = 4096;
constexpr int max_crowded_lu_rows = 1024;

int lane_rows_for(const blocked::Tuning& tuning, std::int64_t rows) {
  return rows <= tuning.short_chunk_rows ? 4 : 8;
}

int lanes_of(std::int64_t rows, int lane_rows, int warp_width) {
  return static_cast<int>(round_up(divide_up(rows, lane_rows), warp_width));
}

Matrices take_mail(blocked::Scratch& scratch, Dtype dtype, std::int64_t rows, std::int64_t cols) {
  const auto cells = static_cast<std::int64_t>(round_up(rows, 8) * size_of(dtype) / 16);
  return scratch.take(Dtype::complex128, 1 + cols + (cols + 1) * cells);
}

}  // namespace

bool is_crowded(const Schedule& schedule) { return schedule.batch > max_lu_batch; }

int panel_width(const Schedule& schedule, Method method, Dtype dtype, int rows) {
  const DeviceProperties& device = schedule.properties;
  if (device.warp_width == 1 || rows == 0 || rows > blocked::max_pipelined_rows) return 0;
  const std::size_t bytes = rows * size_of(dtype);
  const int narrowest = bytes > (method == Method::lu ? long_lu_bytes : long_qr_bytes)
                            ? std::min(min_width, schedule.tuning.pipelined_panel)
                            : 0;
  if (method == Method::lu && is_crowded(schedule))
    return rows <= max_crowded_lu_rows ? narrowest : 0;
  const int lane_rows = lane_rows_for(schedule.tuning, rows);
  const int blocks =
      device.processors * (max_block_size / lanes_of(rows, lane_rows, device.warp_width));
  // In single precision a chunk catches up so quickly that half of them may wait for a place.
  const int turns = is_single_precision(dtype) ? 2 : 1;
  const int places = turns * blocks * chunk_width(lane_rows, size_of(dtype));
  const auto columns = static_cast<int>(places / schedule.batch);
  const int widest = schedule.tuning.pipelined_panel * turns / 2;
  if (columns >= widest) return widest;
  return columns < min_width ? narrowest
                             : static_cast<int>(std::bit_floor(static_cast<unsigned>(columns)));
}

void factor(const Schedule& schedule, Method method, const Matrices& a, const Matrices& steps,
            blocked::Scratch scratch) {
  const int lane_rows = lane_rows_for(schedule.tuning, a.rows);
  const int lanes = lanes_of(a.rows, lane_rows, schedule.properties.warp_width);
  const Panel job{.a = a,
                  .steps = steps,
                  .mail = take_mail(scratch, a.dtype, a.rows, a.cols),
                  .batch = schedule.batch,
                  .lane_rows = lane_rows,
                  .chunks = divide_up(a.cols, chunk_width(lane_rows, size_of(a.dtype))),
                  .shape = {TeamKind::block, lanes, 1, on_chip_bytes}};
  clear_mail(schedule, job.mail);
  const Queue queue{schedule.device, schedule.stream};
  if (method == Method::lu) {
    launch(LuJob{job}, a.dtype, queue);
  } else {
    launch(QrJob{job}, a.dtype, queue);
  }
}

std::size_t scratch_for(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                        std::int64_t cols) {
  blocked::Scratch scratch;
  take_mail(scratch, dtype, std::min<std::int64_t>(rows, blocked::max_pipelined_rows),
            std::min<std::int64_t>({rows, cols, tuning.pipelined_panel}));
  return scratch.bytes();
}

}  // namespace shoal::pipeline
