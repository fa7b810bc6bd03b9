// What the vendor's libraries need of a GPU's runtime, beyond platform/gpu.hpp.
#pragma once

#include <functional>

#include "shoal/types.hpp"

namespace shoal::gpu {

/// The major version of CUDA or HIP. It is 0 for the emulated lanes, which no vendor serves.
int runtime_version();

/// Calls `body` while the device is current for this thread. What follows needs that.
void with_device(int ordinal, const std::function<void()>& body);

/// Whether work on the stream is being recorded in a graph.
bool is_capturing(Stream stream);

/// Calls `body`, which may then allocate without spoiling the capture of another stream.
void beside_captures(const std::function<void()>& body);

using Event = void*;

/// Both last as long as the process.
Stream new_stream();
Event new_event();

void record(Event event, Stream stream);
/// Makes later work on the stream wait for the event. The host does not wait.
void await(Stream stream, Event event);
bool has_happened(Event event);

}  // namespace shoal::gpu
