// Device memory for programs that have no framework to allocate it. `run` never calls these.
#pragma once

#include <cstddef>
#include <memory>

#include "shoal/types.hpp"

namespace shoal {

/// Owns uninitialized memory on a device, aligned for any operand or workspace.
class DeviceBuffer {
 public:
  /// Throws std::bad_alloc if the device has too little memory, and Error for any other fault.
  DeviceBuffer(Device device, std::size_t bytes);

  [[nodiscard]] void* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return bytes_; }

  /// Both copy `size()` bytes, in order on the default stream, and wait.
  void upload(const void* host);
  void download(void* host) const;

 private:
  struct Release {
    Device device;
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Release> memory_;
  std::size_t bytes_;
};

/// Memory for the graph that a GPU's stream is recording. It lasts as long as that graph and its
/// copies. Throws as a DeviceBuffer does.
void* allocate_for_graph(Device device, std::size_t bytes, Stream stream);

/// Waits for the work on a stream, and then copies from the device's memory to the host's.
void download(Device device, void* host, const void* memory, std::size_t bytes, Stream stream);

/// Waits for the work on a stream.
void synchronize(Device device, Stream stream = nullptr);

}  // namespace shoal
