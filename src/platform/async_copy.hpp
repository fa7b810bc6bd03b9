// Asynchronous copies from global to shared memory (cp.async). Where there are none, a plain copy.
#pragma once

#include "core/compiler.hpp"

namespace shoal {

/// Starts to copy 4, 8 or 16 bytes, without passing through a register. Unless they are `wanted`,
/// it reads nothing and writes zeros.
template <class V>
SHOAL_DEVICE void start_copy(V* on_chip, const V* from, bool wanted) {
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(on_chip));
  const unsigned bytes = wanted ? sizeof(V) : 0;
  if constexpr (sizeof(V) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from),
                 "n"(sizeof(V)), "r"(bytes));
  }
#else
  *on_chip = wanted ? *from : V{};
#endif
}

/// Waits for this lane's copies. The team must still sync before other lanes read them.
SHOAL_DEVICE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace shoal
