// What differs between the host's compiler, nvcc and hipcc inside a kernel's arithmetic.
#pragma once

#include <cstdint>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define SHOAL_INLINE __host__ __device__ inline __attribute__((always_inline))
#define SHOAL_DEVICE __device__ inline __attribute__((always_inline))
#define SHOAL_PRAGMA(text) _Pragma(#text)
#define SHOAL_UNROLL(count) SHOAL_PRAGMA(unroll count)
#else
#define SHOAL_INLINE inline
#define SHOAL_DEVICE inline
#define SHOAL_UNROLL(count)
#endif

namespace shoal {

/// With a NaN, either argument may come back.
template <class T>
SHOAL_INLINE constexpr T larger(T a, T b) {
  return a > b ? a : b;
}

template <class T>
SHOAL_INLINE constexpr T smaller(T a, T b) {
  return a < b ? a : b;
}

/// The position of the lowest bit that is set, in a word that has one.
SHOAL_INLINE int lowest_bit(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

/// floor(log2(value)) for a positive value.
SHOAL_INLINE int highest_bit(int value) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(value);
#else
  return 31 - __builtin_clz(value);
#endif
}

/// An optimization barrier: hides a value from the compiler. It then cannot hoist what depends on
/// the value out of a loop, or turn a later test of it into a second loop exit, after which a warp
/// would not reconverge.
SHOAL_INLINE void forget([[maybe_unused]] int& value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
}

SHOAL_INLINE void forget([[maybe_unused]] std::int64_t& value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+l"(value));
#endif
}

/// The same for a pointer to global memory, which would otherwise be recomputed at each use.
template <class T>
SHOAL_INLINE void forget([[maybe_unused]] T*& address) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
#endif
}

template <class T>
SHOAL_INLINE void swap_values(T& a, T& b) {
  const T kept = a;
  a = b;
  b = kept;
}

}  // namespace shoal
