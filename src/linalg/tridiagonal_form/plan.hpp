// Plans for the tridiagonal form of a Hermitian matrix.
#pragma once

#include <cstddef>

#include "linalg/blocked/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::tridiagonal_form {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

/// The blocked route, which `plan` takes for a matrix that does not fit on chip.
Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning);

}  // namespace shoal::tridiagonal_form
