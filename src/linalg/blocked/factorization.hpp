// The native route of Cholesky, LU or QR: one launch with a team for each matrix, or the blocked
// algorithm.
#pragma once

#include "linalg/blocked/tuning.hpp"
#include "linalg/direct/plan.hpp"

namespace shoal::blocked {

struct Factorization {
  direct::OnChip on_chip;
  std::size_t (*blocked_workspace)(const Problem&, const Tuning&);
  Plan (*plan_blocked)(const Problem&, Device, const Tuning&);
  bool (*may_be_blocked)(const Problem&);
  bool (*is_blocked)(const Problem&, Device, bool fits_on_chip);

  /// Enough for whichever algorithm any batch size or device would choose.
  [[nodiscard]] std::size_t workspace_per_matrix(const Problem& problem) const;
  [[nodiscard]] Plan plan(const Problem& problem, Device device) const;
};

}  // namespace shoal::blocked
