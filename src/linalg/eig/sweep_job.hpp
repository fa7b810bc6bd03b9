// What eig/vector_iteration.cpp hands to its SIMD kernel.
#pragma once

#include <cstdint>

namespace shoal::simd {

/// One implicit QR sweep over rows `top` to `bottom` of a Hessenberg matrix: with two shifts if it
/// is real, and otherwise with one.
///
/// h and z have a line more than their order. Each line is a whole number of vectors, and has at
/// least three entries more than the order. All of that is finite.
struct SweepJob {
  void* h;  ///< row-major
  void* z;  ///< column-major, or null
  std::int64_t stride;
  int n;
  bool whole;  ///< update all of h, and not only the block of the sweep
  int top = 0;
  int bottom = 0;
  const void* start =
      nullptr;  ///< the first column of the shifts' polynomial, which has 3 or 2 entries
};

}  // namespace shoal::simd
