// What the kernels were compiled for. One is never launched: whether it loads tells whether the
// others would.
#if defined(SHOAL_TARGET_CUDA) || defined(SHOAL_TARGET_HIP)

#include "core/compiler.hpp"
#include "platform/gpu/vendor.hpp"

namespace shoal::gpu {
namespace {

__global__ void do_nothing() {}

}  // namespace

const void* sample_kernel() { return reinterpret_cast<const void*>(do_nothing); }

#ifdef SHOAL_TARGET_CUDA
// Without code of its own, a GPU may be given that of any older one.
bool runs_code_from(int least, int architecture) {
  constexpr int built[] = {__CUDA_ARCH_LIST__};
  bool has_older = false;
  for (const int each : built) {
    if (each == architecture) return true;
    has_older = has_older || each < least;
  }
  return !has_older;
}
#endif

}  // namespace shoal::gpu

#endif
