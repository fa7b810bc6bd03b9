// A prefetch into the L2 cache of an NVIDIA GPU. Elsewhere it does nothing.
#pragma once

#include "core/compiler.hpp"

namespace shoal {

inline constexpr int prefetch_bytes = 128;

SHOAL_DEVICE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

}  // namespace shoal
