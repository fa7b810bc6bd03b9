#include "shoal/memory.hpp"

#include <cstring>
#include <new>

#include "platform/gpu.hpp"
#include "platform/memory.hpp"
#include "shoal/devices.hpp"
#include "shoal/error.hpp"

namespace shoal {
namespace {

constexpr std::align_val_t host_alignment{64};

void* allocate(Device device, std::size_t bytes) {
  device_properties(device);  // throws if there is no such device
  if (device.platform != Platform::cpu) return gpu::allocate(device.ordinal, bytes);
  return ::operator new(bytes, host_alignment);
}

void copy(Device device, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (device.platform == Platform::cpu) {
    std::memcpy(to, from, bytes);
  } else {
    gpu::copy(device.ordinal, to, from, bytes);
  }
}

}  // namespace

DeviceBuffer::DeviceBuffer(Device device, std::size_t bytes)
    : memory_(allocate(device, bytes), Release{device}), bytes_(bytes) {}

void DeviceBuffer::Release::operator()(void* memory) const {
  if (device.platform == Platform::cpu) {
    ::operator delete(memory, host_alignment);
  } else {
    gpu::release(memory);
  }
}

void DeviceBuffer::upload(const void* host) {
  copy(memory_.get_deleter().device, data(), host, bytes_);
}

void DeviceBuffer::download(void* host) const {
  copy(memory_.get_deleter().device, host, data(), bytes_);
}

void* allocate_for_graph(Device device, std::size_t bytes, Stream stream) {
  if (is_capturing(device, stream)) return gpu::allocate_for_graph(device.ordinal, bytes, stream);
  throw Error(Status::invalid_argument, "expected a stream that is recording a graph");
}

void download(Device device, void* host, const void* memory, std::size_t bytes, Stream stream) {
  synchronize(device, stream);
  copy(device, host, memory, bytes);
}

void synchronize(Device device, Stream stream) {
  device_properties(device);
  if (device.platform != Platform::cpu) gpu::synchronize(device.ordinal, stream);
}

void clear(Device device, void* memory, std::size_t bytes, Stream stream) {
  if (device.platform == Platform::cpu) {
    std::memset(memory, 0, bytes);
  } else {
    gpu::clear(device.ordinal, memory, bytes, stream);
  }
}

}  // namespace shoal
