// 1/x, sqrt(x) and 1/sqrt(x) to within an ulp, for arguments and results known to be normal
// numbers. A GPU's own routines spend a branch and a call on the other cases, which would lengthen
// the critical path of a QR step.
#pragma once

#include <cmath>

#include "core/compiler.hpp"

namespace shoal {

#ifdef __CUDA_ARCH__

// The hardware's estimates have 22 bits in single precision and 20 in double: one step of
// second order completes the former, and one of third order the latter.

/// May be a whole ulp off, where `reciprocal_of_normal` is nearly always rounded right.
SHOAL_INLINE float quick_reciprocal(float x) {
  float y = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

SHOAL_INLINE float reciprocal_of_normal(float x) {
  const float y = quick_reciprocal(x);
  return fmaf(y, fmaf(-x, y, 1.0F), y);
}

SHOAL_INLINE double reciprocal_of_normal(double x) {
  double y = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1.0);
  return fma(y, fma(error, error, error), y);
}

SHOAL_INLINE float rsqrt_of_normal(float x) {
  float y = 0;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(0.5F * y, fmaf(-x * y, y, 1.0F), y);
}

SHOAL_INLINE double rsqrt_of_normal(double x) {
  double y = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x * y, y, 1.0);
  return fma(y * error, fma(error, 0.375, 0.5), y);
}

template <class R>
SHOAL_INLINE R sqrt_of_normal(R x) {
  const R inverse = rsqrt_of_normal(x);
  const R root = x * inverse;
  return std::fma(std::fma(-root, root, x), inverse / 2, root);
}

#else

template <class R>
SHOAL_INLINE R sqrt_of_normal(R x) {
  return std::sqrt(x);
}

template <class R>
SHOAL_INLINE R reciprocal_of_normal(R x) {
  return 1 / x;
}

template <class R>
SHOAL_INLINE R rsqrt_of_normal(R x) {
  return 1 / std::sqrt(x);
}

#endif

template <class R>
SHOAL_INLINE R quick_reciprocal(R x) {
  return reciprocal_of_normal(x);
}

}  // namespace shoal
