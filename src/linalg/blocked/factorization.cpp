#include "linalg/blocked/factorization.hpp"

#include <algorithm>

namespace shoal::blocked {

std::size_t Factorization::workspace_per_matrix(const Problem& problem) const {
  const direct::Needs needs = on_chip.needs(problem);
  const std::size_t spilled = workspace_needed(problem.dtype, needs, {});
  if (spilled == 0 || !may_be_blocked(problem)) return spilled;
  return std::max(is_thin(needs) ? spilled : 0, blocked_workspace(problem, {}));
}

Plan Factorization::plan(const Problem& problem, Device device) const {
  const direct::Tuning tuning = on_chip.tuning(problem, device.platform);
  Plan chosen = direct::plan(on_chip, problem, device, tuning);
  if (chosen.workspace_bytes == 0) return chosen;
  const direct::Launch whole =
      choose_launch(problem, on_chip.needs(problem), device_properties(device), tuning);
  if (may_be_blocked(problem) &&
      is_blocked(problem, device, whole.job.storage != Storage::spilled)) {
    chosen = plan_blocked(problem, device, {});
  }
  chosen.workspace_bytes = workspace_per_matrix(problem) * problem.batch;
  return chosen;
}

}  // namespace shoal::blocked
