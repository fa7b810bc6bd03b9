// The native route of Cholesky.
#pragma once

#include "linalg/blocked/factorization.hpp"
#include "linalg/cholesky/blocked.hpp"
#include "linalg/cholesky/on_chip.hpp"

namespace shoal::cholesky {

inline constexpr blocked::Factorization native{on_chip, blocked_workspace, plan_blocked,
                                               may_be_blocked, is_blocked};

inline std::size_t workspace_per_matrix(const Problem& problem) {
  return native.workspace_per_matrix(problem);
}

inline Plan plan(const Problem& problem, Device device) { return native.plan(problem, device); }

}  // namespace shoal::cholesky
