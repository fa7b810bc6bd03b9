// What lapack/reflectors.cpp hands to its SIMD kernels.
#pragma once

#include <cstdint>

namespace shoal::simd {

/// A row of a strip has so many vectors.
inline constexpr int vectors_in_strip = 4;

/// Multiplies a row-major strip of columns by Q or its adjoint, in place.
struct ReflectorsJob {
  const void* packed;   ///< column-major, as geqrf leaves it
  std::int64_t stride;  ///< of its columns, in entries
  const void* tau;
  int rows;
  int count;  ///< of reflectors; at least one
  bool adjoint;
  void* strip;
};

/// The same for a few columns and a panel of reflectors. Both are column-major, and padded with
/// zeros to whole vectors.
struct ColumnsJob {
  const void* panel;  ///< with its zeros and ones written out
  void* columns;
  std::int64_t stride;  ///< of both
  std::int64_t rows;
  const void* tau;
  int count;  ///< of reflectors; at least one
  int cols;
  bool adjoint;
};

}  // namespace shoal::simd
