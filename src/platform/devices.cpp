#include "shoal/devices.hpp"

#include <unistd.h>

#include <string>

#include "platform/cpu/limits.hpp"
#include "platform/gpu.hpp"
#include "platform/simd/dispatch.hpp"
#include "platform/streams.hpp"
#include "shoal/error.hpp"
#include "shoal/threads.hpp"

namespace shoal {

std::optional<Platform> gpu_platform() { return gpu::platform(); }

int device_count(Platform platform) {
  if (platform == Platform::cpu) return 1;
  if (platform == gpu::platform()) return gpu::device_count();
  throw Error(Status::unavailable,
              "this build of shoal has no " + std::string(name(platform)) + " back end");
}

void require_kernels(Device device) {
  device_properties(device);
  if (device.platform != Platform::cpu) gpu::require_kernels(device.ordinal);
}

bool is_capturing(Device device, Stream stream) {
  if (device.platform == Platform::cpu) return false;
  bool capturing = false;
  gpu::with_device(device.ordinal, [&] { capturing = gpu::is_capturing(stream); });
  return capturing;
}

Device current_device(Platform platform) {
  device_count(platform);  // throws if there is no such platform
  if (platform != Platform::cpu) return {platform, gpu::current_ordinal()};
  return {};
}

DeviceProperties device_properties(Device device) {
  const int count = device_count(device.platform);
  if (device.ordinal < 0 || device.ordinal >= count) {
    throw Error(Status::unavailable, "there is no device " + std::string(name(device.platform)) +
                                         ":" + std::to_string(device.ordinal) + " (found " +
                                         std::to_string(count) + ")");
  }
  if (device.platform != Platform::cpu)
    return gpu::posing_as != nullptr ? *gpu::posing_as : gpu::properties(device.ordinal);
  static const auto memory =
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return {.name = "CPU, " + std::string(simd::name(simd::instruction_set())),
          .processors = cpu_threads(),
          .warp_width = 1,
          .on_chip_bytes = cpu::on_chip_bytes,
          .memory_bytes = memory};
}

}  // namespace shoal
