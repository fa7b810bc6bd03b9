#include "linalg/svd/plan.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "core/views.hpp"
#include "linalg/eigh_svd/launch.hpp"
#include "linalg/eigh_svd/tier.hpp"
#include "linalg/svd/blocked.hpp"
#include "linalg/svd/tall_plan.hpp"
#include "platform/launch.hpp"

namespace shoal::svd {

struct SmallSolver;
struct DivideSolver;

namespace {

/// The problem as the kernels see it.
Problem not_wide(Problem problem) {
  if (problem.rows < problem.cols) std::swap(problem.rows, problem.cols);
  return problem;
}

/// The square problem that is left after a QR factorization.
Problem triangle_of(Problem problem) {
  problem.rows = problem.cols;
  return problem;
}

/// Room for either way to reduce a matrix, so that the choice is free to change.
std::size_t workspace_needed(const Problem& problem, const eigh_svd::Tuning& tuning) {
  if (!eigh_svd::has_workspace(problem, tuning)) return 0;
  return std::max(eigh_svd::memory_needed(problem),
                  lay_out_levels(problem, tuning).workspace_bytes +
                      eigh_svd::memory_needed(triangle_of(problem)));
}

/// The launches of one plan.
struct Stages {
  std::optional<eigh_svd::Tier> core;  ///< the SVD kernel; none for an empty matrix
  TallPlan tall;
  bool transposed = false;
  std::int64_t workspace_stride = 0;
};

Stages choose_stages(const Problem& given, const DeviceProperties& device,
                     const eigh_svd::Tuning& tuning) {
  const Problem problem = not_wide(given);
  Stages stages;
  stages.transposed = given.rows < given.cols;
  stages.workspace_stride = static_cast<std::int64_t>(workspace_needed(problem, tuning));
  const bool has_workspace = stages.workspace_stride > 0;
  const bool is_tall = problem.rows > problem.cols;
  const bool has_extra_columns = eigh_svd::left_cols(problem) > problem.cols;
  if (is_tall && has_workspace && (tuning.qr_first || has_extra_columns)) {
    stages.core = eigh_svd::choose_tier(triangle_of(problem), device, tuning, true);
    stages.tall = plan_qr_first(problem, stages.transposed, device, tuning);
    return stages;
  }
  if (problem.cols > 0) stages.core = eigh_svd::choose_tier(problem, device, tuning, has_workspace);
  // The QR iteration has all of a full U on chip.
  if (has_extra_columns && (!stages.core || stages.core->job.method != Method::iteration)) {
    stages.tall = plan_completion(problem, stages.transposed, device, tuning);
  }
  return stages;
}

/// The core's job with the caller's operands.
eigh_svd::Job whole_job(const Stages& stages, const Buffers& buffers, Workspace workspace) {
  eigh_svd::Job job = stages.core ? stages.core->job : eigh_svd::Job{};
  job.transposed = stages.transposed;
  job.a = job.transposed ? transposed(buffers.inputs[0]) : buffers.inputs[0];
  job.values = buffers.outputs[buffers.outputs.size() > 1 ? 1 : 0];
  if (buffers.outputs.size() > 1) {
    job.left = buffers.outputs[0];
    job.right = transposed(buffers.outputs[2]);
    if (job.transposed) std::swap(job.left, job.right);
  }
  if (buffers.outputs.size() > 3) {
    job.result = job.transposed ? transposed(buffers.outputs[3]) : buffers.outputs[3];
    job.hermitian = job.transposed ? transposed(buffers.outputs[4]) : buffers.outputs[4];
    job.function.left = job.function.left != job.transposed;
  }
  job.info = buffers.info;
  job.workspace = static_cast<std::byte*>(workspace.data);
  job.workspace_stride = stages.workspace_stride;
  return job;
}

void launch_stages(const Stages& stages, const eigh_svd::Job& whole, const Problem& problem,
                   Queue queue) {
  const TallPlan& tall = stages.tall;
  const std::size_t element = size_of(problem.dtype);
  const auto launch_all = [&](const std::vector<TallLaunch>& launches) {
    for (const TallLaunch& stage : launches) {
      const std::int64_t teams = problem.batch * stage.job.segments * stage.job.chunks;
      launch(ForTeams<TallJob>{tall.bind(stage, whole, element), teams, stage.shape}, problem.dtype,
             queue);
    }
  };
  launch_all(tall.before);
  if (stages.core) {
    eigh_svd::Job job = whole;
    if (!tall.levels.empty()) {
      // The left vectors of the last triangle take its place.
      const Output triangle = tall.stack(static_cast<int>(tall.levels.size()) - 1, whole, element);
      job.a = as_input(triangle);
      if (job.vectors) job.left = triangle;
      job.workspace += tall.workspace_bytes;
    }
    eigh_svd::launch_method<SmallSolver, DivideSolver>({job, problem.batch, stages.core->shape},
                                                       problem.dtype, queue);
  }
  launch_all(tall.after);
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  const std::size_t bytes = workspace_needed(not_wide(problem), {});
  if (!eigh_svd::may_be_blocked(problem)) return bytes;
  return std::max(bytes, blocked_workspace(problem, eigh_svd::blocked_tuning(problem)));
}

Plan plan_native(const Problem& problem, Device device, const eigh_svd::Tuning& tuning,
                 const eigh_svd::SpectralFunction& function) {
  Stages stages = choose_stages(problem, device_properties(device), tuning);
  if (stages.core) stages.core->job.function = function;
  Plan plan{problem, device, Backend::native, "nothing to do", 0, true, {}};
  if (stages.core) plan.kernel = describe_tier(device, *stages.core, !stages.tall.levels.empty());
  plan.workspace_bytes = stages.workspace_stride * problem.batch;
  plan.enqueue = [stages, problem, device](const Buffers& buffers, Workspace workspace,
                                           Stream stream) {
    launch_stages(stages, whole_job(stages, buffers, workspace), problem, {device, stream});
  };
  return plan;
}

std::optional<Method> single_launch(const Problem& problem, Device device,
                                    const eigh_svd::Tuning& tuning) {
  const Stages stages = choose_stages(problem, device_properties(device), tuning);
  if (!stages.core || !stages.tall.before.empty() || !stages.tall.after.empty())
    return std::nullopt;
  return stages.core->job.method;
}

Plan plan(const Problem& problem, Device device) {
  Plan plan = eigh_svd::blocked_is_faster(problem, device)
                  ? plan_blocked(problem, device, eigh_svd::blocked_tuning(problem))
                  : plan_native(problem, device, eigh_svd::tuning_for(problem, device.platform));
  plan.workspace_bytes = workspace_per_matrix(problem) * problem.batch;
  return plan;
}

}  // namespace shoal::svd
