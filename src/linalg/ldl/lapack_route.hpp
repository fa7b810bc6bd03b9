// ldl_factor by LAPACK, on the CPU's threads.
#pragma once

#include "platform/simd/dispatch.hpp"
#include "shoal/plan.hpp"

namespace shoal::ldl {

Plan plan_lapack(const Problem& problem);

/// ldl_factor by a SIMD kernel in place of sytrf, as `plan_lapack` chooses for a small matrix.
Plan plan_simd_factor(const Problem& problem, simd::InstructionSet set);

}  // namespace shoal::ldl
