// The choice between the two kernels that turn pivots into a permutation.
#pragma once

#include <cstdint>

namespace shoal::permutation {

// Tracing takes a step for each entry and pivot. Swapping takes one for each pivot, but that waits
// for device memory, so it is only for many long permutations.
inline constexpr std::int64_t few_pivots = 256;
inline constexpr std::int64_t few_entries = 1 << 21;

}  // namespace shoal::permutation
