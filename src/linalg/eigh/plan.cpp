#include "linalg/eigh/plan.hpp"

#include <algorithm>

#include "core/views.hpp"
#include "linalg/eigh/blocked.hpp"
#include "linalg/spectral/kernels.hpp"
#include "linalg/spectral/tier.hpp"
#include "platform/dispatch.hpp"

namespace shoal::eigh {
namespace {

std::size_t workspace_needed(const Problem& problem, const SpectralTuning& tuning) {
  return spectral::has_workspace(problem, tuning) ? spectral::memory_needed(problem) : 0;
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  const std::size_t bytes = workspace_needed(problem, {});
  if (!spectral::may_take_blocks(problem)) return bytes;
  return std::max(bytes, blocked_workspace(problem, spectral::blocked_tuning(problem)));
}

Plan plan_native(const Problem& problem, Device device, const SpectralTuning& tuning) {
  const DeviceProperties properties = device_properties(device);
  Plan plan{problem, device, Backend::native, "nothing to do", 0, true, {}};
  if (problem.rows == 0) return plan;

  const auto stride = static_cast<std::int64_t>(workspace_needed(problem, tuning));
  spectral::Tier tier = spectral::choose_tier(problem, properties, tuning, stride > 0);
  tier.job.transposed = problem.options.upper;
  tier.job.workspace_stride = stride;
  plan.kernel = describe_tier(device, tier, false);
  plan.workspace_bytes = stride * problem.batch;
  plan.enqueue = [tier, problem, device](const Buffers& buffers, Workspace workspace,
                                         Stream stream) {
    spectral::Job job = tier.job;
    job.a = job.transposed ? transposed(buffers.inputs[0]) : buffers.inputs[0];
    job.values = buffers.outputs[0];
    if (job.vectors) job.left = buffers.outputs[1];
    job.info = buffers.info;
    job.workspace = static_cast<std::byte*>(workspace.data);
    with_kernel(device, problem.dtype, [&]<Target Where, class T>() {
      spectral::launch<Where, SmallSolver, DivideSolver, T>(job, problem.batch, tier.shape,
                                                            {device.ordinal, stream});
    });
  };
  return plan;
}

Plan plan(const Problem& problem, Device device) {
  Plan plan = spectral::blocks_are_faster(problem, device)
                  ? plan_blocked(problem, device, spectral::blocked_tuning(problem))
                  : plan_native(problem, device, spectral_tuning(problem, device.platform));
  plan.workspace_bytes = workspace_per_matrix(problem) * problem.batch;
  return plan;
}

}  // namespace shoal::eigh
