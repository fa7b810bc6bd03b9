#include "linalg/pipeline/pipeline.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "linalg/pipeline/jobs.hpp"
#include "platform/memory.hpp"

namespace shoal::pipeline {
namespace {

using blocked::Schedule;

int knob(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : usual;
}

constexpr int max_rows = 8 * max_block_size;
constexpr int widest_warp = 64;

Chunks chunks_of(const Schedule& schedule, const Matrices& a) {
  const int lane_rows = a.rows <= schedule.tuning.short_chunk_rows ? 4 : 8;
  const auto lanes = round_up(divide_up(a.rows, lane_rows), schedule.properties.warp_width);
  return {a, schedule.batch, lane_rows, divide_up(a.cols, chunk_width(lane_rows, size_of(a.dtype))),
          TeamShape{TeamKind::block, static_cast<int>(lanes), 1, on_chip_bytes}};
}

/// The columns of each matrix whose chunks the GPU holds at once.
double columns_at_once(const Schedule& schedule, Dtype dtype, int rows) {
  if (schedule.properties.warp_width == 1 || rows > max_rows) return 0;
  const Chunks chunks = chunks_of(schedule, {{}, dtype, rows, 1});
  const int blocks = schedule.properties.processors * (max_block_size / chunks.shape.lanes);
  return 1.0 * blocks * chunk_width(chunks.lane_rows, size_of(dtype)) /
         static_cast<double>(schedule.batch);
}

Matrices take_mail(blocked::Scratch& scratch, Dtype dtype, std::int64_t rows, std::int64_t cols) {
  const std::int64_t cells = divide_up(rows * static_cast<std::int64_t>(size_of(dtype)), 16);
  return scratch.take(Dtype::complex128, 1 + cols + (cols + 1) * cells);
}

}  // namespace

int panel_width(const Schedule& schedule, Dtype dtype, int rows) {
  // Chunks that wait for a place on the GPU catch up less quickly in double precision.
  const bool is_single = is_single_precision(dtype);
  const double columns =
      knob("X_TURNS", is_single ? 200 : 100) / 100.0 * columns_at_once(schedule, dtype, rows);
  const int widest = schedule.tuning.pipelined_panel / (is_single ? 1 : 2);
  if (columns < std::min(widest, knob("X_LEAST", 64))) return 0;
  return columns >= widest ? widest
                           : static_cast<int>(std::bit_floor(static_cast<unsigned>(columns)));
}

void factor(const Schedule& schedule, Method method, const Matrices& a, const Matrices& steps,
            blocked::Scratch scratch) {
  const Chunks chunks = chunks_of(schedule, a);
  const Panel job{
      chunks, steps,
      take_mail(scratch, a.dtype, std::int64_t{chunks.shape.lanes} * chunks.lane_rows, a.cols)};
  clear(schedule.device, job.mail.at.data, schedule.batch * job.mail.at.batch_stride * 16,
        schedule.stream);
  const Queue queue{schedule.device, schedule.stream};
  if (method == Method::lu) {
    launch(LuJob{job}, a.dtype, queue);
  } else {
    launch(QrJob{job}, a.dtype, queue);
  }
}

std::size_t scratch_for(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                        std::int64_t cols) {
  const std::int64_t height = std::min<std::int64_t>(rows, max_rows);
  const int lane_rows = height <= tuning.short_chunk_rows ? 4 : 8;
  blocked::Scratch scratch;
  take_mail(scratch, dtype,
            static_cast<std::int64_t>(round_up(height, std::size_t{widest_warp} * lane_rows)),
            std::min<std::int64_t>({rows, cols, tuning.pipelined_panel}));
  return scratch.bytes();
}

bool reflect(const Schedule& schedule, const Matrices& packed, const Matrices& tau, Product product,
             const Matrices& c) {
  if (c.empty() || tau.empty() || schedule.tuning.pipelined_panel == 0 ||
      c.cols > knob("X_REFLECT", 200) / 100.0 * columns_at_once(schedule, c.dtype, c.rows))
    return false;
  launch(ReflectJob{chunks_of(schedule, c), packed, tau, product == Product::q_adjoint_c,
                    product == Product::q},
         c.dtype, {schedule.device, schedule.stream});
  return true;
}

}  // namespace shoal::pipeline
