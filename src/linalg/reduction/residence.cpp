#include "linalg/reduction/residence.hpp"

#include <algorithm>
#include <limits>

#include "linalg/blocked/mail.hpp"
#include "linalg/reduction/panel.hpp"
#include "linalg/reduction/tuning.hpp"

namespace shoal::reduction {
namespace {

using blocked::Matrices;

/// Sets the job's offsets in shared memory for its number of parts, and returns the bytes.
std::size_t lay_out(ResidentJob& job) {
  const std::size_t entry = size_of(job.sides[0].a.dtype);
  const auto sides = std::span(job.sides).first(job.form == Form::tridiagonal ? 1 : 2);
  Arena arena;
  const auto take = [&](std::size_t entries) {
    return static_cast<int>(arena.take(entries * entry, 16) / entry);
  };
  take(ResidentJob::scalars);
  // The last chunk may reach past the last column.
  const std::size_t lines = divide_up(job.sides[0].a.cols, job.parts) + resident_chunk(entry);
  for (ResidentSide& side : sides) {
    take(1);
    side.sums = take((1 + lines) * job.sum_stride);
    side.weights = take(2 * lines);
  }
  for (ResidentSide& side : sides) {
    side.lanes = divide_up(side.a.rows, resident_rows(entry));
    const std::size_t slots = divide_up(side.a.cols, job.parts);
    side.columns = take(slots * side.lanes * resident_rows(entry));
  }
  return arena.size();
}

Matrices take_mailbox(blocked::Scratch& scratch, Dtype dtype, std::int64_t rows) {
  return scratch.take(dtype, (rows + 3) * 2 * ResidentJob::ring);
}

}  // namespace

std::optional<ResidentJob> plan_resident(const blocked::Schedule& schedule, Form form,
                                         const Matrices& a, const Matrices& tau_left,
                                         const Matrices& tau) {
  const int processors = schedule.properties.processors;
  const int warp = schedule.properties.warp_width;
  const std::size_t entry = size_of(a.dtype);
  const auto band = static_cast<int>(round_up(divide_up(a.rows, resident_rows(entry)), warp));
  if (warp == 1 || band > max_block_size || a.rows > max_resident_aspect * a.cols ||
      a.cols > schedule.tuning.resident_order || a.cols < 2)
    return std::nullopt;
  ResidentJob job{.sides = {{a, tau, 1}},
                  .form = form,
                  .parts = std::min(processors, a.cols),
                  .batch = schedule.batch,
                  .band = band,
                  .sum_stride = static_cast<int>(round_up(band / warp * entry, 16) / entry)};
  if (form == Form::hessenberg) job.sides[1] = {a.adjoint(), tau, 1};
  if (form == Form::bidiagonal) {
    job.sides[0].a = a.adjoint();
    job.sides[1] = {a, tau_left, 0};
  }
  if (job.parts == 0 || lay_out(job) > schedule.on_chip_bytes()) return std::nullopt;
  const std::size_t bytes = (form == Form::tridiagonal ? 1 : 2) * entry * a.rows * a.cols;
  job.parts = static_cast<int>(1 + bytes / schedule.on_chip_bytes());
  while (lay_out(job) > schedule.on_chip_bytes()) ++job.parts;

  const int turns = divide_up(schedule.batch, processors / job.parts);
  job.at_once = divide_up(schedule.batch, turns);
  job.parts = std::max(
      job.parts, std::min(processors / job.at_once, divide_up(a.cols, resident_chunk(entry))));
  const int bands = std::clamp(a.cols / (job.parts * band_columns), 1, max_block_size / band);
  job.shape = {TeamKind::block, bands * band, 1, static_cast<int>(lay_out(job))};
  return job;
}

int resident_order(const blocked::Schedule& schedule, Form form, const Matrices& a) {
  const bool hermitian = form == Form::tridiagonal;
  int best = 0;
  double least = std::numeric_limits<double>::infinity();
  double by_panels = 0;
  const int width = panel_width(schedule.tuning, a.cols);
  for (int done = 0; done < a.cols; done += width) {
    const Matrices rest = a.from(done, done);
    if (const auto job = plan_resident(schedule, form, rest, {}, {})) {
      const int turns = divide_up(job->batch, job->at_once);
      const double full = job->shape.on_chip_stride / static_cast<double>(schedule.on_chip_bytes());
      const double time =
          by_panels + turns * rest.cols * resident_column_time(hermitian, rest.rows, full);
      if (time < least) best = rest.cols;
      least = std::min(least, time);
      if (turns == 1) break;
    }
    by_panels += width * panel_column_time(schedule, form, rest);
  }
  return best;
}

bool run_resident(const blocked::Schedule& schedule, ResidentJob job, blocked::Scratch scratch) {
  const Dtype dtype = job.sides[0].a.dtype;
  job.mailbox = take_mailbox(scratch, dtype, job.sides[0].a.cols);
  return launch_together(schedule, job, dtype, job.mailbox);
}

std::size_t resident_scratch(Dtype dtype, std::int64_t rows, std::int64_t cols) {
  blocked::Scratch scratch;
  take_mailbox(scratch, dtype, std::min(rows, max_resident_aspect * cols));
  return scratch.bytes();
}

}  // namespace shoal::reduction
