// A warp's product in double precision on tensor cores, which is IEEE arithmetic.
#pragma once

#include "core/compiler.hpp"

#ifdef SHOAL_TARGET_EMULATED
#include "platform/emulated/lanes.hpp"
#endif

namespace shoal::gpu {

// Later architectures run the instruction slowly, and leaving it out spares the wheel their
// kernels.
#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ <= 1000

/// Whether this compilation has the instruction. Whether it is fast is a property of the device.
inline constexpr bool has_fragments = true;

/// C += A B for a 16x4 A and a 4x8 B, by all 32 lanes of a warp (PTX's mma.m16n8k4). Lane 4 g + t
/// gives A(g, t), A(g + 8, t) and B(t, g). It has columns 2 t and 2 t + 1 of C's row g, then of its
/// row g + 8.
SHOAL_DEVICE void multiply_fragments(double a0, double a1, double b, double (&c)[4]) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a0), "d"(a1), "d"(b));
#else
  const auto add_half = [b](double a, double& even, double& odd) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(even), "+d"(odd)
                 : "d"(a), "d"(b));
  };
  add_half(a0, c[0], c[1]);
  add_half(a1, c[2], c[3]);
#endif
}

#elif defined(SHOAL_TARGET_EMULATED)

inline constexpr bool has_fragments = true;

#else

inline constexpr bool has_fragments = false;

/// Never called.
template <class... Arguments>
SHOAL_DEVICE void multiply_fragments(const Arguments&... /*arguments*/) {}

#endif

/// -x, for a fragment. A subtraction would queue behind the tensor cores, which share its pipeline.
SHOAL_DEVICE double negated(double x) {
#ifdef __CUDA_ARCH__
  int high = __double2hiint(x);
  asm("xor.b32 %0, %0, 0x80000000;" : "+r"(high));
  return __hiloint2double(high, __double2loint(x));
#else
  return -x;
#endif
}

/// x in registers of its own, by way of a `zero` that the compiler does not know. Where a sum is
/// also a left operand, whose registers go in another order, it would otherwise move every sum
/// twice.
SHOAL_DEVICE double copied(double x, [[maybe_unused]] unsigned zero) {
#ifdef __CUDA_ARCH__
  const auto bits = static_cast<int>(zero);
  return __hiloint2double(__double2hiint(x) ^ bits, __double2loint(x) ^ bits);
#else
  return x;
#endif
}

}  // namespace shoal::gpu
