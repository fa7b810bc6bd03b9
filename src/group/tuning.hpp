// Which members of a group share a batch, and how many batches run at once.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shoal::group {

/// A side is padded at most to the next of these. The first four have kernels of their own.
inline constexpr std::int64_t size_classes[] = {1,  2,  3,  4,   8,   16,  24,  32,
                                                48, 64, 96, 128, 192, 256, 384, 512};

/// A member with so many matrices and bytes fills a GPU, and is not worth copying.
inline constexpr std::int64_t full_batch = 128;
inline constexpr std::size_t full_batch_bytes = std::size_t{4} << 20;

/// These bound the workspace: the operands that one batch stacks, and what all may use at once.
inline constexpr std::size_t max_stacked_bytes = std::size_t{512} << 20;
inline constexpr std::size_t max_concurrent_bytes = std::size_t{4} << 30;

/// The work queues that CUDA has by default.
inline constexpr std::size_t max_streams = 8;

inline constexpr int max_copy_lanes = 512;
inline constexpr int entries_in_a_band = 16384;

}  // namespace shoal::group
