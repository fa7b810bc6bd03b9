#include "linalg/direct/plan.hpp"

#include <algorithm>

#include "linalg/cholesky/task.hpp"
#include "linalg/direct/tier.hpp"
#include "linalg/lu/task.hpp"
#include "linalg/qr/task.hpp"
#include "linalg/tier_text.hpp"
#include "platform/dispatch.hpp"

namespace shoal::direct {
namespace {

/// Returns `body.template operator()<Task>()` for the task that serves an operation.
template <class Body>
auto with_task(Operation operation, const Body& body) {
  switch (operation) {
    case Operation::cholesky:
      return body.template operator()<cholesky::Task>();
    case Operation::qr:
    case Operation::householder_product:
    case Operation::apply_q:
      return body.template operator()<qr::Task>();
    default:
      return body.template operator()<lu::Task>();
  }
}

}  // namespace

Needs needs_of(const Problem& problem) {
  return with_task(problem.operation, [&]<class Task>() {
    Needs needs = Task::needs(problem);
    needs.tile_width = Task::tile_width(is_complex(problem.dtype));
    return needs;
  });
}

std::size_t workspace_per_matrix(const Problem& problem) {
  return workspace_needed(problem.dtype, needs_of(problem), {});
}

std::string describe_tier(int lanes, Storage storage, Platform platform) {
  constexpr const char* names[] = {"unrolled", "entries on chip", "tiles on chip",
                                   "tiles in device memory"};
  return describe_team(lanes, platform) + names[static_cast<int>(storage)];
}

Plan plan_native(const Problem& problem, Device device, const DirectTuning& tuning) {
  const DeviceProperties properties = device_properties(device);
  Plan plan{problem, device, Backend::native, "nothing to do", 0, true, {}};

  if (std::ranges::all_of(output_shapes(problem), &OperandShape::empty)) return plan;

  const Needs needs = needs_of(problem);
  const std::vector<Launch> launches = choose_launches(problem, needs, properties, tuning);
  plan.kernel = describe_tier(launches[0].shape.lanes, launches[0].job.storage, device.platform);
  plan.workspace_bytes = workspace_needed(problem.dtype, needs, tuning) * problem.batch;
  plan.enqueue = [launches, problem, device](const Buffers& buffers, Workspace workspace,
                                             Stream stream) {
    with_task(problem.operation, [&]<class Task>() {
      const Task task = Task::bind(problem, buffers);
      for (Launch next : launches) {
        next.job.info = buffers.info;
        next.job.workspace = static_cast<std::byte*>(workspace.data);
        with_kernel(device, problem.dtype, [&]<Target Where, class T>() {
          launch<Where, Task, T>(next.job, task, problem.batch * next.job.parts, next.shape,
                                 {device.ordinal, stream});
        });
      }
    });
  };
  return plan;
}

Plan plan(const Problem& problem, Device device) {
  return plan_native(problem, device, direct_tuning(problem, device.platform));
}

}  // namespace shoal::direct
