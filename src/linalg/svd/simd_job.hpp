// What svd/lapack_route.cpp hands to its SIMD kernel.
#pragma once

#include <cstdint>

namespace shoal::simd {

/// Reduces a square or tall matrix whose squares do not overflow, as gebrd does.
struct BidiagonalFormJob {
  void* a;  ///< column-major, with no padding. It gets the left reflectors under its diagonal
  int rows;
  int cols;
  void* diagonal;
  void* coupling;
  void* tau;    ///< `cols` of the left reflectors, and then those of the right ones
  void* right;  ///< cols x cols, or null. It gets the right reflectors under its subdiagonal
  void* work;
  std::int64_t stride;  ///< of the columns in `work`, in entries: whole cache lines

  /// `work` has so many columns beyond `cols`.
  static constexpr int more_columns = 8;
};

}  // namespace shoal::simd
