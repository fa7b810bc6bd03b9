#include "linalg/eigh/plan.hpp"

#include <algorithm>

#include "core/views.hpp"
#include "linalg/eigh/blocked.hpp"
#include "linalg/eigh_svd/launch.hpp"
#include "linalg/eigh_svd/tier.hpp"
#include "platform/launch.hpp"

namespace shoal::eigh {

struct SmallSolver;
struct DivideSolver;

namespace {

std::size_t workspace_needed(const Problem& problem, const eigh_svd::Tuning& tuning) {
  return eigh_svd::has_workspace(problem, tuning) ? eigh_svd::memory_needed(problem) : 0;
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  const std::size_t bytes = workspace_needed(problem, {});
  if (!eigh_svd::may_be_blocked(problem)) return bytes;
  return std::max(bytes, blocked_workspace(problem, eigh_svd::blocked_tuning(problem)));
}

Plan plan_native(const Problem& problem, Device device, const eigh_svd::Tuning& tuning,
                 const eigh_svd::SpectralFunction& function) {
  const DeviceProperties properties = device_properties(device);
  Plan plan{problem, device, Backend::native, "nothing to do", 0, true, {}};
  if (problem.rows == 0) return plan;

  const auto stride = static_cast<std::int64_t>(workspace_needed(problem, tuning));
  eigh_svd::Tier tier = eigh_svd::choose_tier(problem, properties, tuning, stride > 0);
  tier.job.transposed = problem.options.upper;
  tier.job.workspace_stride = stride;
  tier.job.function = function;
  plan.kernel = describe_tier(device, tier, false);
  plan.workspace_bytes = stride * problem.batch;
  plan.enqueue = [tier, problem, device](const Buffers& buffers, Workspace workspace,
                                         Stream stream) {
    eigh_svd::Job job = tier.job;
    job.a = job.transposed ? transposed(buffers.inputs[0]) : buffers.inputs[0];
    job.values = buffers.outputs[0];
    if (job.vectors) job.left = buffers.outputs[1];
    if (buffers.outputs.size() > 2) job.result = buffers.outputs[2];
    job.info = buffers.info;
    job.workspace = static_cast<std::byte*>(workspace.data);
    eigh_svd::launch_method<SmallSolver, DivideSolver>({job, problem.batch, tier.shape},
                                                       problem.dtype, {device, stream});
  };
  return plan;
}

Plan plan(const Problem& problem, Device device) {
  Plan plan = eigh_svd::blocked_is_faster(problem, device)
                  ? plan_blocked(problem, device, eigh_svd::blocked_tuning(problem))
                  : plan_native(problem, device, eigh_svd::tuning_for(problem, device.platform));
  plan.workspace_bytes = workspace_per_matrix(problem) * problem.batch;
  return plan;
}

}  // namespace shoal::eigh
