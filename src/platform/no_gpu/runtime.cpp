// platform/gpu.hpp and platform/streams.hpp for the CPU-only library.
#include "platform/gpu.hpp"
#include "platform/streams.hpp"
#include "shoal/error.hpp"

namespace shoal::gpu {
namespace {

[[noreturn]] void refuse() {
  throw Error(Status::unavailable, "this build of shoal has no GPU back end");
}

}  // namespace

std::optional<Platform> platform() { return std::nullopt; }
int device_count() { refuse(); }
int current_ordinal() { refuse(); }
DeviceProperties properties(int) { refuse(); }
void require_kernels(int) { refuse(); }
void* allocate(int, std::size_t) { refuse(); }
void* allocate_for_graph(int, std::size_t, Stream) { refuse(); }
void release(void*) noexcept {}
void copy(int, void*, const void*, std::size_t) { refuse(); }
void clear(int, void*, std::size_t, Stream) { refuse(); }
void synchronize(int, Stream) { refuse(); }

int runtime_version() { refuse(); }
void with_device(int, const std::function<void()>&) { refuse(); }
bool is_capturing(Stream) { refuse(); }
void beside_captures(const std::function<void()>&) { refuse(); }
Stream new_stream() { refuse(); }
Event new_event() { refuse(); }
void record(Event, Stream) { refuse(); }
void await(Stream, Event) { refuse(); }
bool has_happened(Event) { refuse(); }

}  // namespace shoal::gpu
