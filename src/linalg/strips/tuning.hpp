// Where a factorization goes by strips, as measured on an H200.
#pragma once

#include "linalg/blocked/schedule.hpp"

namespace shoal::strips {

/// The orders from which strips beat one team for each matrix.
struct Orders {
  int few;   ///< with two processors or more for each matrix
  int full;  ///< with one
  int many;  ///< with up to four matrices for each processor
  int more;
};

/// A matrix that is not square counts as the square one with as much arithmetic.
bool beats_one_team(const Problem& problem, const DeviceProperties& device, const Orders& orders);

// Whether they beat the other blocked algorithms.

bool suits_cholesky(const blocked::Tuning& tuning, Dtype dtype, std::int64_t order);
bool suits_lu(const blocked::Schedule& schedule, const blocked::Matrices& a);
bool suits_qr(const blocked::Schedule& schedule, const blocked::Matrices& a);

/// The strips of each matrix that a full GPU should work on. With fewer, the mail of the matrices
/// in flight outgrows the L2 cache. With more, they wait for each other.
int cholesky_strips_at_once(Dtype dtype, int order);
inline constexpr int whole_strips_at_once = 2;

}  // namespace shoal::strips
