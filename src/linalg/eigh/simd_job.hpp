// What eigh/lapack_route.cpp hands to its SIMD kernel.
#pragma once

#include <cstdint>

namespace shoal::simd {

/// Reduces a Hermitian matrix whose squares do not overflow, as hetrd does with the lower triangle.
struct TridiagonalFormJob {
  void* a;  ///< column-major, with no padding. It gets the reflectors under its subdiagonal
  int n;
  void* diagonal;
  void* coupling;
  void* tau;
  void* work;
  std::int64_t stride;  ///< of the columns in `work`, in entries: whole cache lines

  /// `work` has so many columns beyond n.
  static constexpr int more_columns = 7;
};

}  // namespace shoal::simd
