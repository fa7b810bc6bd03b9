// A GPU for tests: the primitives of platform/gpu/lanes.hpp on fibers. Lanes run in a seeded random
// order, each until it must wait, so a missing barrier changes the result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

#include "platform/queue.hpp"
#include "platform/team_shape.hpp"

namespace shoal::gpu {

/// The emulated devices: warps of 32 with an H100's shared memory, and waves of 64 with AMD's.
inline constexpr int narrow_device = 0;
inline constexpr int wide_device = 1;

using LaneMask = std::uint64_t;

int thread_index();
int block_size();
int block_index();
int warp_width();
std::byte* shared_memory();
void sync_block();
void sync_lanes(LaneMask lanes);

LaneMask ballot(bool vote);

std::uint64_t shuffle_bits(LaneMask lanes, std::uint64_t bits, int distance);

template <class V>
V shuffle_xor(LaneMask lanes, V value, int distance) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(V));
  bits = shuffle_bits(lanes, bits, distance);
  std::memcpy(&value, &bits, sizeof(V));
  return value;
}

/// The tensor cores' instruction: see platform/tensor_cores.hpp.
void multiply_fragments(double a0, double a1, double b, double (&c)[4]);

/// Runs the grid before it returns. Throws Error if it is too large or its lanes deadlock.
void launch_grid(const std::function<void()>& body, const Grid& grid, Queue queue);

}  // namespace shoal::gpu
