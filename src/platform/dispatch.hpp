// From a run-time device and Dtype to the kernel that was compiled for them.
#pragma once

#include "core/dispatch.hpp"
#include "platform/gpu.hpp"
#include "platform/launch.hpp"

namespace shoal {

/// Calls `body.template operator()<target, T>()`.
template <class Body>
void with_kernel(Device device, Dtype dtype, const Body& body) {
  with_scalar(dtype, [&]<class T>() {
    if (device.platform == Platform::cpu) {
      body.template operator()<Target::cpu, T>();
    } else if constexpr (gpu::built) {
      body.template operator()<Target::gpu, T>();
    }
  });
}

}  // namespace shoal
