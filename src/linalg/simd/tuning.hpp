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

/// How many packs of `slots` each are loaded before the first is computed. A tiny matrix is one
/// chain of dependent steps, which the processor can overlap with the next pack's.
int packs_in_flight(int slots);

}  // namespace shoal::simd
