// Plans for tridiagonal systems.
#pragma once

#include <cstddef>

#include "linalg/tridiagonal_solve/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::tridiagonal_solve {

std::size_t workspace_per_matrix(const Problem& problem);

Plan plan(const Problem& problem, Device device);
/// `plan` with another tuning, for tests and benchmarks.
Plan plan_tuned(const Problem& problem, Device device, const Tuning& tuning);

}  // namespace shoal::tridiagonal_solve
