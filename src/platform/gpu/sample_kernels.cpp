// A kernel that is never launched. Whether it loads tells whether the others would.
#if defined(SHOAL_TARGET_CUDA) || defined(SHOAL_TARGET_HIP)

#include "core/compiler.hpp"
#include "platform/gpu/vendor.hpp"

namespace shoal::gpu {
namespace {

__global__ void do_nothing() {}

}  // namespace

const void* sample_kernel() { return reinterpret_cast<const void*>(do_nothing); }

}  // namespace shoal::gpu

#endif
