// The choice between the two kernels that turn pivots into a permutation.
#pragma once

#include <cstdint>

namespace shoal::permutation {

// Tracing costs entries x pivots steps, in parallel. Swapping costs one step per pivot, but each
// waits for device memory, so it wins only on a large batch of long permutations.
inline constexpr std::int64_t few_pivots = 256;
inline constexpr std::int64_t few_entries = 1 << 21;

}  // namespace shoal::permutation
