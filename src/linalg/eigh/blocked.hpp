// The blocked route of eigh (syevd): reduction to tridiagonal form, divide and conquer, and
// back-transformation of the eigenvectors in place in the output.
#pragma once

#include "linalg/eigh_svd/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::eigh {

// Both take a matrix that is not empty. The workspace is in bytes for each matrix.
std::size_t blocked_workspace(const Problem& problem, const eigh_svd::BlockedTuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const eigh_svd::BlockedTuning& tuning);

}  // namespace shoal::eigh
