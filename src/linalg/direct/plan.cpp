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

template <Target Where, class Task, class T>
void launch_stages(const Job& job, const Task& task, std::int64_t batch, const TeamShape& shape,
                   Queue queue) {
  if (job.storage != Storage::spilled || job.parts == 1) {
    launch<Where, Task, T>(job, task, batch * job.parts, shape, queue);
    return;
  }
  // The parts share one copy of the matrix.
  Job whole = job;
  whole.parts = 1;
  whole.sides = 0;
  whole.finishes = false;
  launch<Where, Task, T>(whole, task, batch, shape, queue);
  Job parts = job;
  parts.prepares = parts.finishes = false;
  launch<Where, Task, T>(parts, task, batch * job.parts, shape, queue);
  if constexpr (requires { task.q_cols; }) {
    std::swap(whole.prepares, whole.finishes);
    if (task.q_cols > 0) launch<Where, Task, T>(whole, task, batch, shape, queue);
  }
}

}  // namespace

Needs needs_of(const Problem& problem) {
  return with_task(problem.operation, [&]<class Task>() { return Task::needs(problem); });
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
  const auto is_empty = [](const OperandShape& shape) {
    return shape.rows == 0 || shape.cols == 0;
  };
  if (std::ranges::all_of(output_shapes(problem), is_empty)) return plan;

  const Needs needs = needs_of(problem);
  const Tier tier = choose_tier(problem, needs, properties, tuning);
  plan.kernel = describe_tier(tier.shape.lanes, tier.job.storage, device.platform);
  plan.workspace_bytes = workspace_needed(problem.dtype, needs, tuning) * problem.batch;
  plan.enqueue = [tier, problem, device](const Buffers& buffers, Workspace workspace,
                                         Stream stream) {
    Job job = tier.job;
    job.info = buffers.info;
    job.workspace = static_cast<std::byte*>(workspace.data);
    with_task(problem.operation, [&]<class Task>() {
      with_kernel(device, problem.dtype, [&]<Target Where, class T>() {
        launch_stages<Where, Task, T>(job, Task::bind(problem, buffers), problem.batch, tier.shape,
                                      {device.ordinal, stream});
      });
    });
  };
  return plan;
}

Plan plan(const Problem& problem, Device device) {
  return plan_native(problem, device, direct_tuning(problem, device.platform));
}

}  // namespace shoal::direct
