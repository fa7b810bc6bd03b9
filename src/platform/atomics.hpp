// Sums that several of a GPU's lanes add to at once.
#pragma once

#include "core/compiler.hpp"

namespace shoal {

/// For a float or a double in device memory. It does not guard against another thread of a CPU.
template <class R>
SHOAL_DEVICE void add_atomically(R& sum, R term) {
#if defined(__CUDACC__) || defined(__HIP__)
  atomicAdd(&sum, term);
#else
  sum += term;
#endif
}

}  // namespace shoal
