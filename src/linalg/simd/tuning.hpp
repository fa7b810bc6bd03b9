// Where the SIMD tier is taken.
#pragma once

#include <cstdint>

#include "linalg/simd/plan.hpp"

namespace shoal::simd {

/// Whether it serves this valid problem, and beats both the scalar kernels and LAPACK. That does
/// not depend on the instruction set, so neither does a route.
bool is_faster(const Problem& problem);

/// So many packs of matrices are worth waking a thread for.
std::int64_t packs_in_a_chunk(const Problem& problem, Family family);

}  // namespace shoal::simd
