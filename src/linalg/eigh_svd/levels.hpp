// Divide and conquer on many thread blocks, a level of its tree at a time. A block solves each of
// the lowest nodes on chip. Above them, a merge's rotations and vectors are formed as one
// orthogonal matrix, so that the host can schedule its products with the two halves without knowing
// what has deflated.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/blocked/screening_job.hpp"
#include "linalg/eigh_svd/secular.hpp"
#include "linalg/eigh_svd/tuning.hpp"

namespace shoal::eigh_svd {

/// A real tridiagonal or upper bidiagonal matrix of order n, and where its results go.
struct BandProblem {
  blocked::Matrices diagonal;
  blocked::Matrices coupling;  ///< n - 1 entries
  blocked::Matrices values;    ///< ascending, or singular values descending
  /// Empty if not wanted. They may be complex, and larger than n x n: an identity fills the rest.
  blocked::Matrices right = {};
  blocked::Matrices left = {};  ///< of a bidiagonal matrix, with the right ones
};

/// The scratch bytes of `divide_by_levels` for each matrix, with 0, 1 or 2 `sides` of vectors.
std::size_t levels_scratch(Dtype dtype, std::int64_t n, int sides);

/// Enqueues the launches that fill the problem's `values`, `right` and `left` (stedc, bdsdc). Sets
/// `record.failed` for a matrix that does not converge.
template <Form Kind>
void divide_by_levels(const blocked::Schedule& schedule, const BlockedTuning& tuning,
                      const BandProblem& problem, const blocked::Record& record,
                      blocked::Scratch scratch);

}  // namespace shoal::eigh_svd
