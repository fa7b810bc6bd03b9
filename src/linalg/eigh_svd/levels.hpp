// Divide and conquer on many blocks, a level of its tree at a time. A block solves each of the
// lowest nodes on chip. Above them, a merge's rotations and vectors make one orthogonal matrix, so
// that the host can schedule its products with the two halves without knowing what has deflated.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/blocked/screening_job.hpp"
#include "linalg/eigh_svd/secular.hpp"
#include "linalg/eigh_svd/tuning.hpp"

namespace shoal::eigh_svd {

/// A real matrix of order n, and where its results go.
struct BandProblem {
  blocked::Matrices diagonal;
  blocked::Matrices coupling;  ///< n - 1 entries
  blocked::Matrices values;    ///< ascending, or singular values descending
  /// Empty if not wanted. They may be complex, and larger than n x n: an identity fills the rest.
  blocked::Matrices right = {};
  blocked::Matrices left = {};  ///< of a bidiagonal matrix, with the right ones
};

/// What `divide_by_levels` needs for each matrix, with the vectors of so many `sides`.
std::size_t levels_scratch(Dtype dtype, std::int64_t n, int sides);

/// Marks a matrix that does not converge in the record.
template <Form Kind>
void divide_by_levels(const blocked::Schedule& schedule, const BlockedTuning& tuning,
                      const BandProblem& problem, const blocked::Record& record,
                      blocked::Scratch scratch);

}  // namespace shoal::eigh_svd
