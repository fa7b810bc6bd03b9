// Plans for the tridiagonal form of a Hermitian matrix.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::tridiagonal_form {

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::tridiagonal_form
