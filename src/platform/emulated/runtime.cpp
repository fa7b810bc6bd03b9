// platform/gpu.hpp and platform/streams.hpp for the emulated lanes, whose memory is the host's and
// whose work is done when its call returns.
#include <cstring>
#include <new>

#include "platform/emulated/lanes.hpp"
#include "platform/emulated/rehearsal.hpp"
#include "platform/gpu.hpp"
#include "platform/streams.hpp"
#include "shoal/error.hpp"

namespace shoal::gpu {

std::optional<Platform> platform() { return Platform::cuda; }

int device_count() { return 2; }
int current_ordinal() { return narrow_device; }

DeviceProperties properties(int ordinal) {
  const bool wide = ordinal == wide_device;
  return {.name = wide ? "emulated lanes, 64 wide" : "emulated lanes, 32 wide",
          .processors = 1,
          .warp_width = wide ? 64 : 32,
          .on_chip_bytes = std::size_t{1024} * (wide ? 64 : 227),
          .fp64_tensor_cores = !wide};
}

void* allocate(int /*ordinal*/, std::size_t bytes) { return ::operator new(bytes); }

void require_kernels(int /*ordinal*/) {}

void* allocate_for_graph(int /*ordinal*/, std::size_t /*bytes*/, Stream /*stream*/) {
  throw Error(Status::invalid_argument, "the emulated lanes record no graphs");
}

void release(void* memory) noexcept { ::operator delete(memory); }

void copy(int /*ordinal*/, void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void clear(int /*ordinal*/, void* memory, std::size_t bytes, Stream /*stream*/) {
  if (rehearsal == nullptr) std::memset(memory, 0, bytes);
}

void synchronize(int /*ordinal*/, Stream /*stream*/) {}

int runtime_version() { return 0; }
void with_device(int /*ordinal*/, const std::function<void()>& body) {
  if (rehearsal == nullptr) body();
}
bool is_capturing(Stream /*stream*/) { return false; }
void beside_captures(const std::function<void()>& body) { body(); }
Stream new_stream() { return nullptr; }
Event new_event() { return nullptr; }
void record(Event /*event*/, Stream /*stream*/) {}
void await(Stream /*stream*/, Event /*event*/) {}
bool has_happened(Event /*event*/) { return true; }

}  // namespace shoal::gpu
