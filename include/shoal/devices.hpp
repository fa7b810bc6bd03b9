// The devices that this build can drive.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "shoal/types.hpp"

namespace shoal {

struct DeviceProperties {
  std::string name;
  int processors = 0;             ///< multiprocessors, or a CPU's threads in use
  int warp_width = 1;             ///< lanes
  std::size_t on_chip_bytes = 0;  ///< the most shared memory that one block may have
  std::size_t memory_bytes = 0;
  bool fp64_tensor_cores = false;  ///< whether it has them, and they are as fast as its float32
};

/// The GPU platform that this library was built for, if any.
std::optional<Platform> gpu_platform();

/// Throws Error, with the cause, if the platform is not built in or its driver does not answer.
int device_count(Platform platform);

DeviceProperties device_properties(Device device);

/// Throws Error, with the cause, unless the device is there and this build has code for it. On a
/// GPU it makes the context, if there is none yet.
void require_kernels(Device device);

/// Whether work on the stream is being recorded in a graph.
bool is_capturing(Device device, Stream stream);

/// The one that the platform's runtime has selected for the calling thread.
Device current_device(Platform platform);

}  // namespace shoal
