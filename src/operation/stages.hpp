// For plans that are made of the plans of other operations.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>

#include "shoal/plan.hpp"

namespace shoal {

/// Another operation on the same batch of matrices, by the same back end.
inline Problem stage_of(const Problem& whole, Operation operation, const Options& options = {}) {
  return {operation, whole.dtype, whole.batch, whole.rows, whole.cols, options, whole.backend};
}

/// The plan of stages that run one after another, and so share a workspace. The caller sets its
/// `enqueue`.
inline Plan composed(const Problem& problem, Device device, std::initializer_list<Plan> stages) {
  Plan whole{problem, device, Backend::native, "", 0, true, {}};
  for (const Plan& stage : stages) {
    if (stage.route != Backend::native) whole.route = stage.route;
    if (!whole.kernel.empty()) whole.kernel += "; ";
    whole.kernel += std::string(name(stage.problem.operation)) + ": " + stage.kernel;
    whole.workspace_bytes = std::max(whole.workspace_bytes, stage.workspace_bytes);
    whole.capturable = whole.capturable && stage.capturable;
  }
  return whole;
}

}  // namespace shoal
