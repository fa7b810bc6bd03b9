// The kernel's side of platform/simd/dispatch.hpp, for a `*_simd.cpp`. For each job it defines
//
//   template <class T> void start(Set, const Job&, const Share&);
//
// in the namespace of platform/simd/vector.hpp, and then in the global one names each T in
// SHOAL_SIMD_LAUNCH. Nothing is contracted to a fused multiply-add unless the source says so.
#pragma once

#include "core/scalar.hpp"
#include "platform/simd/vector.hpp"

namespace shoal::simd {

inline namespace SHOAL_SIMD_SET {
/// By this argument a launch finds its own instruction set's `start`.
struct Set {};

template <class T>
void start() = delete;
}  // namespace SHOAL_SIMD_SET

template <InstructionSet, class T, class Job>
void enter(const Job& job, const Share& share) {
  start<T>(Set{}, job, share);
}

}  // namespace shoal::simd

#define SHOAL_SIMD_LAUNCH(T, Job)                                  \
  namespace shoal::simd {                                          \
  template void enter<this_set, T, Job>(const Job&, const Share&); \
  }                                                                \
  static_assert(true)

// The lint defines SHOAL_SIMD_SCALAR, to check one scalar type in each pass.
#ifdef SHOAL_SIMD_SCALAR
#define SHOAL_SIMD_LAUNCH_BY_DTYPE(Job) SHOAL_SIMD_LAUNCH(SHOAL_SIMD_SCALAR, Job)
#else
#define SHOAL_SIMD_LAUNCH_BY_DTYPE(Job)   \
  SHOAL_SIMD_LAUNCH(float, Job);          \
  SHOAL_SIMD_LAUNCH(double, Job);         \
  SHOAL_SIMD_LAUNCH(Complex<float>, Job); \
  SHOAL_SIMD_LAUNCH(Complex<double>, Job)
#endif
