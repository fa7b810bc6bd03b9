// eigh of a large matrix, on many blocks: it is reduced to tridiagonal form, that is divided and
// conquered, and its vectors are multiplied by the reflectors in the outputs.
#pragma once

#include "linalg/eigh_svd/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::eigh {

// The matrix is not empty.
std::size_t blocked_workspace(const Problem& problem, const eigh_svd::BlockedTuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const eigh_svd::BlockedTuning& tuning);

}  // namespace shoal::eigh
