#include "linalg/tridiagonal_solve/plan.hpp"

#include <algorithm>
#include <string>

#include "core/arena.hpp"
#include "linalg/tridiagonal_solve/job.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"

namespace shoal::tridiagonal_solve {
namespace {

/// Fewer lanes would not load whole 32-byte sectors.
constexpr int fewest_lanes = 4;

/// Cuts a problem into tiles of rows and chunks of right-hand sides. Where there is a workspace,
/// these do not depend on the device.
Job cut(const Problem& problem, const Tuning& tuning) {
  Job job;
  job.dtype = problem.dtype;
  job.batch = problem.batch;
  job.n = static_cast<int>(problem.rows);
  job.sides = static_cast<int>(problem.right_hand_sides);
  job.perturb = problem.options.perturb_singular;
  job.run = tuning.run;

  const std::size_t entry = size_of(job.dtype);
  const auto entries = static_cast<int>(tuning.whole_bytes / entry);
  job.chunk = std::clamp(job.sides, 1, most_sides(entry));
  job.tile_rows = job.capacity = std::max(job.n, 1);
  if (job.n <= entries / (tile_arrays + 1)) {
    job.chunk = std::min(job.chunk, entries / job.capacity - tile_arrays);
  } else {
    // Wide rows get shorter parts, so that enough lanes fit a multiprocessor.
    const bool wide = (tile_arrays + job.chunk) * entry >= 64;
    job.tile_rows = tuning.tile_parts * ((tuning.part_rows / (wide ? 2 : 1)) | 1);
    job.tiles = divide_up(job.n - 1, job.tile_rows);
    job.capacity = job.tile_rows + 1;
    const std::size_t links = (job.tiles + std::size_t{1}) * link_size(job.chunk) * entry;
    job.chunk_bytes =
        static_cast<std::int64_t>(round_up(links + job.tiles * sizeof(int), workspace_alignment));
  }
  job.chunks = divide_up(job.sides, job.chunk);
  return job;
}

/// Returns false if no team has room for a tile.
bool choose_lanes(Job& job, const DeviceProperties& device, const Tuning& tuning) {
  const int width = device.warp_width;
  const bool whole = job.chunk_bytes == 0;
  // `perturb_singular` is defined by the pivots of the serial elimination. A system of one tile
  // falls back to that in its kernel.
  const bool serial = width == 1 || (whole ? job.n <= tuning.serial_rows : job.perturb);
  int lanes = std::max(lanes_for(divide_up(job.tile_rows, tuning.part_rows), width),
                       lanes_for(job.n / 2, std::min(fewest_lanes, width)));
  for (; lanes <= width; lanes *= 2) {
    // An odd length avoids bank conflicts.
    job.part_rows = serial ? 0 : std::max(divide_up(job.capacity - 1, lanes) | 1, 3);
    const int entries = (tile_arrays + job.chunk) * job.capacity +
                        (serial ? 0 : (lanes + 1) * link_size(job.chunk));
    const std::size_t entry = size_of(job.dtype);
    if (const auto shape = choose_crew(device, lanes, staggered(entries * entry, lanes, entry))) {
      job.shape = *shape;
      job.pass = serial ? Pass::serial : Pass::reduce;
      if (whole) job.pass = Pass::whole;
      return true;
    }
  }
  return false;
}

void launch_passes(Job job, Device device, const TeamShape& run_shape, Stream stream) {
  launch(job, job.dtype, {device, stream});
  if (job.pass != Pass::reduce) return;
  Job runs = job;
  runs.shape = run_shape;
  const auto launch_runs = [&](Pass pass) {
    runs.pass = pass;
    launch(runs, job.dtype, {device, stream});
  };
  for (; divide_up(job.tiles, runs.spacing) > job.run; runs.spacing *= job.run)
    launch_runs(Pass::merge);
  launch_runs(Pass::top);
  while ((runs.spacing /= job.run) > 0) launch_runs(Pass::resolve);
  job.pass = Pass::finish;
  launch(job, job.dtype, {device, stream});
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  const Job job = cut(problem, {});
  return job.chunks * job.chunk_bytes;
}

Plan plan(const Problem& problem, Device device) { return plan_tuned(problem, device, {}); }

Plan plan_tuned(const Problem& problem, Device device, const Tuning& tuning) {
  const DeviceProperties properties = device_properties(device);
  Job job = cut(problem, tuning);
  while (!choose_lanes(job, properties, tuning)) {
    // A system that has no workspace is free to take fewer right-hand sides at a time.
    if (job.chunk_bytes > 0 || job.chunk == 1) fail_to_fit(problem, properties);
    job.chunks = divide_up(job.sides, --job.chunk);
  }
  const TeamShape run_shape = team_off_chip(
      properties, lanes_for(std::min(job.tiles, job.run) / 2, properties.warp_width), 0);

  const auto enqueue = [=](const Buffers& buffers, Workspace workspace, Stream stream) {
    Job bound = job;
    bound.dl = buffers.inputs[0];
    bound.d = buffers.inputs[1];
    bound.du = buffers.inputs[2];
    bound.b = buffers.inputs[3];
    bound.x = buffers.outputs[0];
    bound.info = buffers.info;
    bound.workspace = static_cast<std::byte*>(workspace.data);
    launch_passes(bound, device, run_shape, stream);
  };
  const std::string team = job.pass == Pass::reduce
                               ? std::to_string(job.tiles) + " tiles per matrix, "
                               : describe_team(job.shape.lanes, device.platform);
  const std::string kernel = team + (job.part_rows == 0 ? "partial pivoting" : "partitioned QR");
  const std::size_t bytes = job.batch * job.chunks * job.chunk_bytes;
  return {problem, device, Backend::native, kernel, bytes, true, enqueue};
}

}  // namespace shoal::tridiagonal_solve
