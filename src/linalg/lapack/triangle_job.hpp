// What lapack/triangle.cpp hands to its SIMD kernel.
#pragma once

#include <cstdint>

namespace shoal::simd {

/// A row of a strip of right-hand sides has at most so many vectors.
inline constexpr int most_vectors_of_sides = 2;

/// Overwrites x with a triangle's inverse times x.
struct TriangleJob {
  const void* a;  ///< one of its strides is 1
  std::int64_t row_stride;
  std::int64_t col_stride;
  int n;
  bool upper;
  bool unit_diagonal;
  void* x;
  std::int64_t step;  ///< from one row of x to the next, in entries
  int vectors;        ///< in a row of x, or 0 if x is one column
  void* work;         ///< for one column: n entries and a vector
};

}  // namespace shoal::simd
