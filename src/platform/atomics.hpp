// Atomic addition on a GPU.
#pragma once

#include "core/compiler.hpp"

namespace shoal {

/// For a float or a double in global memory. On a CPU it is a plain addition, and not atomic.
template <class R>
SHOAL_DEVICE void add_atomically(R& sum, R term) {
#if defined(__CUDACC__) || defined(__HIP__)
  atomicAdd(&sum, term);
#else
  sum += term;
#endif
}

}  // namespace shoal
