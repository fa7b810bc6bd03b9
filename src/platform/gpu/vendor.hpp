// One spelling for the CUDA and HIP runtimes, whose calls differ only in their prefix.
#pragma once

#ifdef SHOAL_TARGET_HIP
#include <hip/hip_runtime_api.h>
#define SHOAL_GPU(name) hip##name
#else
#include <cuda_runtime_api.h>
#define SHOAL_GPU(name) cuda##name
#endif

#include "platform/queue.hpp"

namespace shoal::gpu {

using NativeStream = SHOAL_GPU(Stream_t);

/// Throws Error (device_failure) unless the runtime returned success.
void check(SHOAL_GPU(Error_t) answer, const char* doing);

/// Enqueues a kernel that has one argument.
void launch_kernel(const void* kernel, void* argument, const Grid& grid, Queue queue);

/// A kernel that is compiled like all others.
const void* sample_kernel();

/// CUDA's: whether a GPU of this architecture, such as 900, is sure to run code that was compiled
/// for the `least` or a later one.
bool runs_code_from(int least, int architecture);

/// Makes a device current for the calling thread, and puts the previous one back if it is in use.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int previous_;
  int current_;
};

}  // namespace shoal::gpu
