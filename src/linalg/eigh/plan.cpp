#include "linalg/eigh/plan.hpp"

#include "core/views.hpp"
#include "linalg/spectral/kernels.hpp"
#include "linalg/spectral/tier.hpp"
#include "platform/dispatch.hpp"

namespace shoal::eigh {
namespace {

std::size_t workspace_needed(const Problem& problem, const SpectralTuning& tuning) {
  return spectral::has_workspace(problem, tuning) ? spectral::memory_needed(problem) : 0;
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) { return workspace_needed(problem, {}); }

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
  return plan_native(problem, device, spectral_tuning(problem, device.platform));
}

}  // namespace shoal::eigh
