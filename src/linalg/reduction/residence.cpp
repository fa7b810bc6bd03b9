#include "linalg/reduction/residence.hpp"

#include <algorithm>
#include <cstdlib>

#include "linalg/reduction/tuning.hpp"
#include "platform/memory.hpp"
#include "shoal/error.hpp"

namespace shoal::reduction {
namespace {

using blocked::Matrices;

/// Sets the job's offsets in shared memory for its number of parts, and returns the bytes.
std::size_t lay_out(ResidentJob& job) {
  const std::size_t entry = size_of(job.sides[0].a.dtype);
  const auto sides = std::span(job.sides).first(job.hermitian ? 1 : 2);
  const auto slots = [&](const ResidentSide& side) { return divide_up(side.a.cols, job.parts); };
  Arena arena;
  const auto take = [&](std::size_t entries) {
    return static_cast<int>(arena.take(entries * entry, 16) / entry);
  };
  take(ResidentJob::scalars);
  job.partial_sums =
      take(round_up(std::max(slots(sides[0]), ResidentJob::max_warps * resident_chunk(entry)), 8));
  for (ResidentSide& side : sides) {
    side.stride = static_cast<int>(round_up(side.a.rows * entry, 16) / entry);
    side.vectors = take(std::size_t{ResidentJob::vectors} * side.stride);
  }
  for (ResidentSide& side : sides) side.columns = take(std::size_t{1} * slots(side) * side.stride);
  return arena.size();
}

Matrices take_mailbox(blocked::Scratch& scratch, Dtype dtype, std::int64_t rows) {
  return scratch.take(dtype, rows * 2 * ResidentJob::ring);
}

}  // namespace

std::optional<ResidentJob> plan_resident(const blocked::Schedule& schedule, const Matrices& a,
                                         const Matrices& tau_left, const Matrices& tau) {
  const int processors = schedule.properties.processors;
  if (schedule.properties.warp_width == 1 || a.cols < 2 || a.rows > max_resident_aspect * a.cols)
    return std::nullopt;
  ResidentJob job{.sides = {{a, tau, 1}}, .hermitian = tau_left.empty(), .batch = schedule.batch};
  if (!job.hermitian) {
    job.sides[0].a = a.adjoint();
    job.sides[1] = {a, tau_left, 0};
  }
  job.parts = std::min(processors, a.cols);
  if (a.cols > schedule.tuning.resident_order || job.parts == 0 ||
      lay_out(job) > schedule.on_chip_bytes())
    return std::nullopt;
  for (job.parts = 1; lay_out(job) > schedule.on_chip_bytes();) ++job.parts;

  const int waves = divide_up(schedule.batch, processors / job.parts);
  job.at_once = divide_up(schedule.batch, waves);
  job.parts = std::max(job.parts, std::min(processors / job.at_once, a.cols / resident_columns));
  int lanes = resident_lanes;
  if (const char* text = std::getenv("X_WAVES"); text && waves > std::atoi(text))
    return std::nullopt;
  if (const char* text = std::getenv("X_LANES")) lanes = std::atoi(text);
  if (const char* text = std::getenv("X_COLS")) {
    job.parts = std::max(1, std::min(processors / job.at_once, a.cols / std::atoi(text)));
    while (lay_out(job) > schedule.on_chip_bytes()) ++job.parts;
  }
  job.shape = {TeamKind::block, lanes, 1, static_cast<int>(lay_out(job))};
  return job;
}

bool run_resident(const blocked::Schedule& schedule, ResidentJob job, blocked::Scratch scratch) {
  const Dtype dtype = job.sides[0].a.dtype;
  job.mailbox = take_mailbox(scratch, dtype, job.sides[0].a.cols);
  clear(schedule.device, job.mailbox.at.data,
        job.batch * job.mailbox.at.batch_stride * size_of(dtype), schedule.stream);
  try {
    launch(job, dtype, {schedule.device, schedule.stream});
  } catch (const Error& error) {
    if (error.status() != Status::unavailable) throw;
    return false;
  }
  return true;
}

std::size_t resident_scratch(Dtype dtype, std::int64_t rows, std::int64_t cols) {
  blocked::Scratch scratch;
  take_mailbox(scratch, dtype, std::min(rows, max_resident_aspect * cols));
  return scratch.bytes();
}

}  // namespace shoal::reduction
