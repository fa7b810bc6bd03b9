#include "linalg/direct/plan.hpp"

#include <algorithm>

#include "linalg/cholesky/blocked.hpp"
#include "linalg/cholesky/task.hpp"
#include "linalg/lu/blocked.hpp"
#include "linalg/lu/task.hpp"
#include "linalg/qr/blocked.hpp"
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

struct BlockedRoute {
  std::size_t (*workspace)(const Problem&, const large::Tuning&);
  Plan (*plan)(const Problem&, Device, const large::Tuning&);
};

BlockedRoute blocked_route(Operation operation) {
  return with_task(operation, []<class Task>() -> BlockedRoute {
    if (std::is_same_v<Task, qr::Task>) return {qr::blocked_workspace, qr::plan_blocked};
    if (std::is_same_v<Task, lu::Task>) return {lu::blocked_workspace, lu::plan_blocked};
    return {cholesky::blocked_workspace, cholesky::plan_blocked};
  });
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
  const std::size_t bytes = workspace_needed(problem.dtype, needs_of(problem), {});
  if (bytes == 0 || !may_take_blocks(problem)) return bytes;
  return std::max(may_spill(problem) ? bytes : 0,
                  blocked_route(problem.operation).workspace(problem, blocked_tuning(problem)));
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
  const Launch chosen = choose_launch(problem, needs, properties, tuning);
  plan.kernel = describe_tier(chosen.shape.lanes, chosen.job.storage, device.platform);
  plan.workspace_bytes = workspace_needed(problem.dtype, needs, tuning) * problem.batch;
  plan.enqueue = std::bind_front(enqueue, problem, device, chosen);
  return plan;
}

void enqueue(const Problem& problem, Device device, Launch chosen, const Buffers& buffers,
             Workspace workspace, Stream stream) {
  chosen.job.info = buffers.info;
  chosen.job.workspace = static_cast<std::byte*>(workspace.data);
  with_task(problem.operation, [&]<class Task>() {
    with_kernel(device, problem.dtype, [&]<Target Where, class T>() {
      launch<Where, Task, T>(chosen.job, Task::bind(problem, buffers),
                             problem.batch * chosen.job.parts, chosen.shape,
                             {device.ordinal, stream});
    });
  });
}

Plan plan_blocked(const Problem& problem, Device device, const large::Tuning& tuning) {
  return blocked_route(problem.operation).plan(problem, device, tuning);
}

Plan plan(const Problem& problem, Device device) {
  const DirectTuning tuning = direct_tuning(problem, device.platform);
  const Needs needs = needs_of(problem);
  Plan plan = plan_native(problem, device, tuning);
  if (plan.workspace_bytes == 0) return plan;
  const Launch whole = choose_launch(problem, needs, device_properties(device), tuning);
  if (may_take_blocks(problem) &&
      takes_blocks(problem, device.platform, whole.job.storage != Storage::spilled)) {
    plan = plan_blocked(problem, device, blocked_tuning(problem));
  }
  plan.workspace_bytes = workspace_per_matrix(problem) * problem.batch;
  return plan;
}

}  // namespace shoal::direct
