// The few primitives that teams and launches are made of, on CUDA and HIP.
// platform/emulated/lanes.hpp has the same ones on fibers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/compiler.hpp"
#include "platform/gpu/vendor.hpp"
#include "platform/queue.hpp"
#include "platform/team_shape.hpp"

namespace shoal::gpu {

SHOAL_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
SHOAL_DEVICE int block_size() { return static_cast<int>(blockDim.x); }
SHOAL_DEVICE int block_index() { return static_cast<int>(blockIdx.x); }
SHOAL_DEVICE void sync_block() { __syncthreads(); }

/// The block's dynamic shared memory. All lanes of a warp must call it together.
SHOAL_DEVICE std::byte* shared_memory() {
  extern __shared__ __attribute__((aligned(16))) std::byte memory[];
#ifdef __CUDA_ARCH__
  // The shuffle keeps the address in a register. Otherwise it is worked out again before each use,
  // from a special register that is slow to read.
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(memory));
  return static_cast<std::byte*>(__cvta_shared_to_generic(__shfl_sync(~0U, address, 0)));
#else
  return memory;
#endif
}

#ifdef __HIP__

using LaneMask = std::uint64_t;

SHOAL_DEVICE int warp_width() { return warpSize; }

/// A wave runs in lockstep, so only the order of its memory accesses needs to be kept.
SHOAL_DEVICE void sync_lanes(LaneMask /*lanes*/) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

template <class V>
SHOAL_DEVICE V shuffle_xor(LaneMask /*lanes*/, V value, int distance) {
  return __shfl_xor(value, distance);
}

SHOAL_DEVICE LaneMask ballot(bool vote) { return __ballot(static_cast<int>(vote)); }

#else

using LaneMask = std::uint32_t;

SHOAL_DEVICE int warp_width() { return 32; }
SHOAL_DEVICE void sync_lanes(LaneMask lanes) { __syncwarp(lanes); }

template <class V>
SHOAL_DEVICE V shuffle_xor(LaneMask lanes, V value, int distance) {
  return __shfl_xor_sync(lanes, value, distance);
}

SHOAL_DEVICE LaneMask ballot(bool vote) {
  return __ballot_sync(~LaneMask{0}, static_cast<int>(vote));
}

#endif

#ifdef __HIP__
template <class Body>
__global__ void __launch_bounds__(max_block_size) grid_kernel(const Body body) {
  body();
}
#else
// As a grid constant, a large argument is never copied to each lane's stack.
template <class Body>
__global__ void __maxnreg__(Body::max_registers) grid_kernel(const __grid_constant__ Body body) {
  body();
}
#endif

/// Runs `body()` on every thread of a grid.
template <class Body>
void launch_grid(const Body& body, const Grid& grid, Queue queue) {
  Body argument = body;
  launch_kernel(reinterpret_cast<const void*>(&grid_kernel<Body>), &argument, grid, queue);
}

}  // namespace shoal::gpu
