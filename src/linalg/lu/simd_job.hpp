// What lu/lapack_route.cpp hands to its SIMD kernel.
#pragma once

#include <cstdint>

namespace shoal::simd {

/// Factors a finite matrix in place, as getrf does.
struct EliminationJob {
  void* a;              ///< row-major, and padded with zeros
  std::int64_t stride;  ///< of its rows, in entries: whole cache lines
  int rows;
  int cols;
  std::int32_t* pivots;  ///< from 1
  void* work;

  /// In entries. No panel and no vector is wider than 16.
  static constexpr std::int64_t work_size(std::int64_t rows) { return (rows + 16) * 16; }
};

}  // namespace shoal::simd
