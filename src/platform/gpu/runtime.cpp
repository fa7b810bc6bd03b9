// platform/gpu.hpp and platform/streams.hpp on the CUDA or HIP runtime.
#include <dlfcn.h>

#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "platform/cooperative.hpp"
#include "platform/gpu.hpp"
#include "platform/gpu/vendor.hpp"
#include "platform/streams.hpp"
#include "shoal/error.hpp"

namespace shoal::gpu {
namespace {

#ifdef SHOAL_TARGET_HIP
constexpr Platform this_platform = Platform::hip;
constexpr auto out_of_memory = hipErrorOutOfMemory;
constexpr int major_version = HIP_VERSION_MAJOR;
using NativeProperties = hipDeviceProp_t;
std::size_t on_chip_limit(const NativeProperties& device) { return device.sharedMemPerBlock; }
bool has_fp64_tensor_cores(const NativeProperties& /*device*/) { return false; }
#else
constexpr Platform this_platform = Platform::cuda;
constexpr auto out_of_memory = cudaErrorMemoryAllocation;
constexpr int major_version = CUDART_VERSION / 1000;
using NativeProperties = cudaDeviceProp;
std::size_t on_chip_limit(const NativeProperties& device) { return device.sharedMemPerBlockOptin; }
/// The other GPUs that have the instruction run it at a small part of their float32 speed.
bool has_fp64_tensor_cores(const NativeProperties& device) {
  return device.major >= 8 && device.major <= 10 && device.minor == 0 &&
         runs_code_from(800, 100 * device.major);
}
#endif

using NativeEvent = SHOAL_GPU(Event_t);

std::string describe(SHOAL_GPU(Error_t) answer, const char* doing) {
  // The runtime would report the error again after the next launch.
  static_cast<void>(SHOAL_GPU(GetLastError)());
  return std::string(name(this_platform)) + ": " + doing + ": " + SHOAL_GPU(GetErrorString)(answer);
}

/// A new thread's device is 0, whichever the process works on. Since CUDA 12, to select a device
/// makes its context, which takes hundreds of megabytes there.
bool is_in_use([[maybe_unused]] int ordinal) {
#ifdef SHOAL_TARGET_HIP
  return true;
#else
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  static const auto read_state =
      reinterpret_cast<int (*)(int, unsigned*, int*)>(dlsym(driver, "cuDevicePrimaryCtxGetState"));
  unsigned flags = 0;
  int active = 1;
  return read_state == nullptr || read_state(ordinal, &flags, &active) != 0 || active != 0;
#endif
}

/// The memory of destroyed graphs, to be freed later: a graph's destructor callback may not call
/// the runtime.
struct Orphans {
  std::mutex mutex;
  std::vector<void*> memory;
};

Orphans& orphans() {
  static auto* const instance = new Orphans;
  return *instance;
}

/// HIP before 5.3 has no such callback, so there the memory lasts as long as the process.
void give_to_graph([[maybe_unused]] void* memory, [[maybe_unused]] Stream stream) {
#if !defined(SHOAL_TARGET_HIP) || HIP_VERSION >= 50300000
  const auto orphan = [](void* abandoned) {
    const std::scoped_lock lock(orphans().mutex);
    orphans().memory.push_back(abandoned);
  };
  auto status = SHOAL_GPU(StreamCaptureStatusNone);
  SHOAL_GPU(Graph_t) graph = nullptr;
#ifdef SHOAL_TARGET_HIP
  const auto answer = hipStreamGetCaptureInfo_v2(static_cast<NativeStream>(stream), &status,
                                                 nullptr, &graph, nullptr, nullptr);
#else
  const auto answer =
      cudaStreamGetCaptureInfo(static_cast<NativeStream>(stream), &status, nullptr, &graph);
#endif
  check(answer, "asking about a capture");
  SHOAL_GPU(UserObject_t) owner = nullptr;
  check(
      SHOAL_GPU(UserObjectCreate)(&owner, memory, orphan, 1, SHOAL_GPU(UserObjectNoDestructorSync)),
      "giving memory to a graph");
  check(SHOAL_GPU(GraphRetainUserObject)(graph, owner, 1, SHOAL_GPU(GraphUserObjectMove)),
        "giving memory to a graph");
#endif
}

}  // namespace

void check(SHOAL_GPU(Error_t) answer, const char* doing) {
  if (answer != SHOAL_GPU(Success)) throw Error(Status::device_failure, describe(answer, doing));
}

int current_ordinal() {
  int ordinal = 0;
  check(SHOAL_GPU(GetDevice)(&ordinal), "reading the current device");
  return ordinal;
}

DeviceScope::DeviceScope(int ordinal) : previous_(current_ordinal()), current_(ordinal) {
  if (previous_ != current_) check(SHOAL_GPU(SetDevice)(current_), "selecting the device");
}

DeviceScope::~DeviceScope() {
  if (previous_ != current_ && is_in_use(previous_))
    static_cast<void>(SHOAL_GPU(SetDevice)(previous_));
}

namespace {

/// `enqueue` is the runtime's function for one kind of launch.
template <class Enqueue>
SHOAL_GPU(Error_t)
launch_by(const Enqueue& enqueue, const void* kernel, void* argument, const Grid& grid,
          Queue queue) {
  const DeviceScope scope(queue.device.ordinal);
  const auto launch = [&] {
    return enqueue(kernel, dim3(grid.blocks), dim3(grid.threads), &argument, grid.shared_bytes,
                   static_cast<NativeStream>(queue.stream));
  };
#ifndef SHOAL_TARGET_HIP
  constexpr std::size_t shared_without_asking = std::size_t{48} * 1024;
  if (grid.shared_bytes > shared_without_asking) {
    // Opting in to more shared memory takes as long as a small kernel, so it is done once, and
    // again if a launch fails, as it does after a reset of the device.
    thread_local std::set<std::pair<const void*, int>> asked;
    if (!asked.emplace(kernel, queue.device.ordinal).second) {
      if (launch() == cudaSuccess) return cudaSuccess;
      static_cast<void>(cudaGetLastError());
    }
    // Always the device's limit: a smaller one could undercut another thread's launch.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(properties(queue.device.ordinal).on_chip_bytes)),
          "raising the limit on shared memory");
  }
#endif
  return launch();
}

}  // namespace

void launch_kernel(const void* kernel, void* argument, const Grid& grid, Queue queue) {
  const auto enqueue = [](auto... all) { return SHOAL_GPU(LaunchKernel)(all...); };
  check(launch_by(enqueue, kernel, argument, grid, queue), "launching a kernel");
}

void launch_kernel_together(const void* kernel, void* argument, const Grid& grid, Queue queue) {
  const auto enqueue = [](auto... all) { return SHOAL_GPU(LaunchCooperativeKernel)(all...); };
  const auto answer = launch_by(enqueue, kernel, argument, grid, queue);
  if (answer == SHOAL_GPU(ErrorCooperativeLaunchTooLarge) || answer == SHOAL_GPU(ErrorNotSupported))
    throw Error(Status::unavailable, describe(answer, "launching a kernel"));
  check(answer, "launching a kernel");
}

std::optional<Platform> platform() { return this_platform; }

int device_count() {
  int count = 0;
  const auto answer = SHOAL_GPU(GetDeviceCount)(&count);
  if (answer != SHOAL_GPU(Success)) {
    throw Error(Status::unavailable, describe(answer, "no usable driver or GPU"));
  }
  return count;
}

DeviceProperties properties(int ordinal) {
  // The query takes milliseconds, and every plan needs the answer.
  static std::mutex mutex;
  static auto& known = *new std::map<int, DeviceProperties>;
  const std::scoped_lock lock(mutex);
  if (const auto found = known.find(ordinal); found != known.end()) return found->second;

  NativeProperties device{};
  check(SHOAL_GPU(GetDeviceProperties)(&device, ordinal), "reading the device's properties");
  return known[ordinal] = {.name = device.name,
                           .processors = device.multiProcessorCount,
                           .warp_width = device.warpSize,
                           .on_chip_bytes = on_chip_limit(device),
                           .memory_bytes = device.totalGlobalMem,
                           .fp64_tensor_cores = has_fp64_tensor_cores(device)};
}

void require_kernels(int ordinal) {
  const DeviceScope scope(ordinal);
  beside_captures([&] {
    SHOAL_GPU(FuncAttributes) attributes{};
    const auto answer = SHOAL_GPU(FuncGetAttributes)(&attributes, sample_kernel());
    if (answer == SHOAL_GPU(Success)) return;
    const std::string doing = "loading kernels for " + properties(ordinal).name;
    throw Error(Status::unavailable, describe(answer, doing.c_str()));
  });
}

void* allocate(int ordinal, std::size_t bytes) {
  const DeviceScope scope(ordinal);
  void* memory = nullptr;
  const auto answer = SHOAL_GPU(Malloc)(&memory, bytes);
  if (answer == out_of_memory) {
    static_cast<void>(SHOAL_GPU(GetLastError)());
    throw std::bad_alloc();
  }
  check(answer, "allocating memory");
  return memory;
}

void* allocate_for_graph(int ordinal, std::size_t bytes, Stream stream) {
  std::vector<void*> unused;
  {
    const std::scoped_lock lock(orphans().mutex);
    unused.swap(orphans().memory);
  }
  void* memory = nullptr;
  // Not a stream-ordered allocation: a graph that has one cannot be a child of another graph.
  beside_captures([&] {
    for (void* each : unused) release(each);
    memory = allocate(ordinal, bytes);
    give_to_graph(memory, stream);
  });
  return memory;
}

void release(void* memory) noexcept { static_cast<void>(SHOAL_GPU(Free)(memory)); }

void copy(int ordinal, void* to, const void* from, std::size_t bytes) {
  const DeviceScope scope(ordinal);
  check(SHOAL_GPU(Memcpy)(to, from, bytes, SHOAL_GPU(MemcpyDefault)), "copying memory");
  // A copy from pageable memory may return while the last piece is still on its way.
  synchronize(ordinal, nullptr);
}

void clear(int ordinal, void* memory, std::size_t bytes, Stream stream) {
  const DeviceScope scope(ordinal);
  check(SHOAL_GPU(MemsetAsync)(memory, 0, bytes, static_cast<NativeStream>(stream)),
        "clearing memory");
}

void synchronize(int ordinal, Stream stream) {
  const DeviceScope scope(ordinal);
  check(SHOAL_GPU(StreamSynchronize)(static_cast<NativeStream>(stream)), "waiting for the stream");
}

int runtime_version() { return major_version; }

void with_device(int ordinal, const std::function<void()>& body) {
  const DeviceScope scope(ordinal);
  body();
}

bool is_capturing(Stream stream) {
  auto status = SHOAL_GPU(StreamCaptureStatusNone);
  check(SHOAL_GPU(StreamIsCapturing)(static_cast<NativeStream>(stream), &status),
        "asking about a capture");
  return status != SHOAL_GPU(StreamCaptureStatusNone);
}

void beside_captures(const std::function<void()>& body) {
  using Mode = SHOAL_GPU(StreamCaptureMode);
  const auto exchange = [](Mode* mode) {
    static_cast<void>(SHOAL_GPU(ThreadExchangeStreamCaptureMode)(mode));
  };
  Mode mode = SHOAL_GPU(StreamCaptureModeRelaxed);
  exchange(&mode);
  const std::unique_ptr<Mode, decltype(exchange)> restores(&mode, exchange);
  body();
}

Stream new_stream() {
  NativeStream stream = nullptr;
  check(SHOAL_GPU(StreamCreateWithFlags)(&stream, SHOAL_GPU(StreamNonBlocking)), "making a stream");
  return stream;
}

Event new_event() {
  NativeEvent event = nullptr;
  check(SHOAL_GPU(EventCreateWithFlags)(&event, SHOAL_GPU(EventDisableTiming)), "making an event");
  return event;
}

void record(Event event, Stream stream) {
  check(SHOAL_GPU(EventRecord)(static_cast<NativeEvent>(event), static_cast<NativeStream>(stream)),
        "recording an event");
}

void await(Stream stream, Event event) {
  check(SHOAL_GPU(StreamWaitEvent)(static_cast<NativeStream>(stream),
                                   static_cast<NativeEvent>(event), 0),
        "ordering two streams");
}

bool has_happened(Event event) {
  if (SHOAL_GPU(EventQuery)(static_cast<NativeEvent>(event)) == SHOAL_GPU(Success)) return true;
  static_cast<void>(SHOAL_GPU(GetLastError)());
  return false;
}

}  // namespace shoal::gpu
