// Copies from device memory to the chip that a lane does not wait for, with a plain form.
#pragma once

#include "core/compiler.hpp"

namespace shoal {

/// Starts to copy 4, 8 or 16 bytes from device memory to the chip, with no register to wait in.
/// Unless they are `wanted`, it reads nothing and writes zeros.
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

/// Waits for the caller's own copies.
SHOAL_DEVICE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace shoal
