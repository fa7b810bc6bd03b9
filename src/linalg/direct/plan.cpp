#include "linalg/direct/plan.hpp"

#include <algorithm>
#include <functional>

#include "operation/tier_text.hpp"

namespace shoal::direct {

std::string describe_tier(int lanes, Storage storage, Platform platform) {
  const std::string team = describe_team(lanes, platform);
  switch (storage) {
    case Storage::fixed:
      return team + "unrolled";
    case Storage::entries:
      return team + "entries on chip";
    case Storage::tiles:
      return team + "tiles on chip";
    case Storage::spilled:
      return team + "tiles in device memory";
    case Storage::packed:
      return team + "a triangle on chip";
    case Storage::registers:
      return team + "in registers";
  }
  no_such_value("storage");
}

Plan plan(const OnChip& task, const Problem& problem, Device device, const Tuning& tuning) {
  const DeviceProperties properties = device_properties(device);
  Plan plan{problem, device, Backend::native, "nothing to do", 0, true, {}};

  if (std::ranges::all_of(output_shapes(problem), &OperandShape::empty)) return plan;

  const Needs needs = task.needs(problem);
  const Launch chosen = choose_launch(problem, needs, properties, tuning);
  plan.kernel = describe_tier(chosen.shape.lanes, chosen.job.storage, device.platform);
  plan.workspace_bytes = workspace_needed(problem.dtype, needs, tuning) * problem.batch;
  plan.enqueue = std::bind_front(enqueue, task, problem, device, chosen);
  return plan;
}

void enqueue(const OnChip& task, const Problem& problem, Device device, Launch chosen,
             const Buffers& buffers, Workspace workspace, Stream stream) {
  chosen.job.info = buffers.info;
  chosen.job.workspace = static_cast<std::byte*>(workspace.data);
  task.launch(problem, chosen, buffers, {device, stream});
}

}  // namespace shoal::direct
