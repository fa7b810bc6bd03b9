#include "linalg/blocked/schedule.hpp"

#include <utility>

#include "shoal/error.hpp"

namespace shoal::blocked {

TeamShape Schedule::shape_of(const Blocks& blocks) const {
  if (blocks.on_chip_bytes > on_chip_bytes()) {
    throw Error(Status::unavailable, "a step needs more on-chip memory than the device has");
  }
  // On a CPU these bytes serve as the estimate of work, and give each part a thread.
  if (properties.warp_width == 1) return {.on_chip_stride = static_cast<int>(on_chip_bytes())};
  return {.kind = TeamKind::block,
          .lanes = static_cast<int>(round_up(blocks.lanes, properties.warp_width)),
          .on_chip_stride = static_cast<int>(blocks.on_chip_bytes)};
}

Plan plan_of(const Problem& problem, Device device, const Tuning& tuning, const std::string& method,
             std::size_t workspace_per_matrix, Steps steps) {
  const Schedule idle{device, device_properties(device), problem.batch, tuning};
  const std::size_t bytes = workspace_per_matrix * problem.batch;
  return {problem,
          device,
          Backend::native,
          "blocked " + method,
          bytes,
          true,
          [idle, bytes, steps = std::move(steps)](const Buffers& buffers, Workspace workspace,
                                                  Stream stream) {
            Schedule schedule = idle;
            schedule.stream = stream;
            steps(schedule, buffers, Scratch({workspace.data, bytes}, schedule.batch));
          }};
}

}  // namespace shoal::blocked
