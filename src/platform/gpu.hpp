// What host code needs of a GPU. A build links one of: CUDA or HIP, the emulated lanes, or none.
#pragma once

#include <cstddef>
#include <optional>

#include "shoal/devices.hpp"

namespace shoal::gpu {

/// Empty in the CPU-only library, where the functions below throw Error (unavailable).
std::optional<Platform> platform();
int device_count();
int current_ordinal();
DeviceProperties properties(int ordinal);

/// For tests: while this is set, the calling thread plans for a GPU with these properties.
inline thread_local const DeviceProperties* posing_as = nullptr;

/// Throws Error (unavailable) unless the device can run this build's kernels.
void require_kernels(int ordinal);

/// Throws std::bad_alloc if the device is out of memory.
void* allocate(int ordinal, std::size_t bytes);
/// For the graph that the stream is recording, which then owns the memory.
void* allocate_for_graph(int ordinal, std::size_t bytes, Stream stream);
void release(void* memory) noexcept;
/// In either direction between the host and the device. Waits.
void copy(int ordinal, void* to, const void* from, std::size_t bytes);
/// Enqueues a fill with zeros.
void clear(int ordinal, void* memory, std::size_t bytes, Stream stream);
void synchronize(int ordinal, Stream stream);

}  // namespace shoal::gpu
