// The QR iteration on one Hessenberg matrix, with its sweeps in a SIMD kernel. LAPACK's sweeps are
// scalar loops, and up to orders of several hundred that outweighs its early deflation.
#pragma once

#include <cstdint>

#include "linalg/lapack/matrix.hpp"
#include "shoal/problem.hpp"

namespace shoal::eig {

/// Backend::vendor keeps to LAPACK's own routines.
inline bool iterates_in_simd(const Problem& problem) {
  constexpr std::int64_t max_order = 512;
  return problem.backend == Backend::automatic && problem.operation != Operation::hessenberg &&
         problem.rows <= max_order;
}

/// What that adds to the name of a route.
inline constexpr const char* with_simd_sweeps = ", with sweeps in SIMD";

template <class T>
struct VectorIteration {
  T* work;

  [[nodiscard]] static std::int64_t work_size(lapack::Int n);

  /// Makes `h` triangular, or if it is real quasi-triangular with 2x2 blocks in no particular form,
  /// and multiplies the column-major `z` by the transformation, unless it is null. Unless `whole`,
  /// only the diagonal blocks are right. `h` has a real subdiagonal, and what is below it counts as
  /// zero. Returns whether it converged.
  [[nodiscard]] bool run(const lapack::Matrix<T>& h, bool whole, T* z) const;
};

}  // namespace shoal::eig
