// What the compiler cannot see for itself about an address.
#pragma once

#include <cstddef>

#include "core/compiler.hpp"

namespace shoal {

/// An address on chip that is a multiple of 16, so that neighbouring accesses from it can be
/// merged.
SHOAL_DEVICE std::byte* known_aligned(std::byte* on_chip) {
#ifdef __CUDA_ARCH__
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(on_chip));
  return static_cast<std::byte*>(__cvta_shared_to_generic(address & ~15U));
#else
  return on_chip;
#endif
}

}  // namespace shoal
