// A barrier for the blocks of a cooperative launch, in two halves with room for other work between.
#pragma once

#include "platform/gpu/together.hpp"
#include "platform/signals.hpp"

namespace shoal::gpu {

/// For a block that has synced: adds one to `arrivals`.
SHOAL_DEVICE void arrive(Counter& arrivals) {
  if (BlockTeam::rank() != 0) return;
#ifdef __CUDA_ARCH__
  asm volatile("red.release.gpu.add.u64 [%0], 1;" ::"l"(&arrivals) : "memory");
#else
  fence();
  increase(arrivals, 1);
#endif
}

/// Waits for so many arrivals. Then the block may read what the others wrote before theirs.
SHOAL_DEVICE void await_arrivals(Counter& arrivals, Counter awaited) {
  if (BlockTeam::rank() == BlockTeam::size() - 1) {
    while (acquire(arrivals) < awaited) give_way();
  }
  BlockTeam::sync();
}

}  // namespace shoal::gpu
