// The blocked route of eig, Schur and Hessenberg, for matrices that do not fit on chip.
#pragma once

#include <cstddef>

#include "linalg/eig/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::eig {

/// The workspace for each matrix, in bytes.
std::size_t blocked_workspace(const Problem& problem, const MultishiftTuning& tuning);

Plan plan_blocked(const Problem& problem, Device device, const MultishiftTuning& tuning);

}  // namespace shoal::eig
