// What ldl/lapack_route.cpp hands to its SIMD kernel.
#pragma once

#include <cstdint>

#include "shoal/types.hpp"

namespace shoal::simd {

/// Factors the first matrix of a batch.
struct LdlJob {
  Input a;
  Output ld;
  Output pivots;
  int n;
  bool hermitian;
  void* work;
  bool* served;  ///< not if a pivot is zero or an entry out of range
};

/// The entries of `work`, with `width` of them in a vector: the triangle, and two columns.
constexpr std::int64_t ldl_work(std::int64_t n, std::int64_t width) {
  const std::int64_t bands = (n + width - 1) / width;
  return (bands * (bands + 1) / 2 * width + 2 * bands) * width;
}

}  // namespace shoal::simd
