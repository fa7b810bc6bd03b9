// Divide and conquer on many blocks, a level of its tree at a time. A block solves each of the
// lowest nodes on chip. Above them, a merge's rotations and vectors make one orthogonal matrix, so
// that the host can schedule its products with the two halves without knowing what has deflated.
#pragma once

#include "linalg/large/schedule.hpp"
#include "linalg/large/screening_job.hpp"
#include "linalg/spectral/secular.hpp"
#include "linalg/spectral/tuning.hpp"

namespace shoal::spectral {

/// A real matrix of order n, and where its results go.
struct BandProblem {
  large::Matrices diagonal;
  large::Matrices coupling;  ///< n - 1 entries
  large::Matrices values;    ///< ascending, or singular values descending
  /// Empty if not wanted. They may be complex, and larger than n x n: an identity fills the rest.
  large::Matrices right = {};
  large::Matrices left = {};  ///< of a bidiagonal matrix, with the right ones
};

/// What `divide_by_levels` needs for each matrix, with the vectors of so many `sides`.
std::size_t levels_scratch(Dtype dtype, std::int64_t n, int sides);

/// Marks a matrix that does not converge in the record.
template <Form Kind>
void divide_by_levels(const large::Schedule& schedule, const BlockedTuning& tuning,
                      const BandProblem& problem, const large::Record& record,
                      large::Scratch scratch);

}  // namespace shoal::spectral
