// The choices among the routes and tiers of eigh and svd. Tests change them, so that small matrices
// reach every kernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/blocked/tuning.hpp"
#include "linalg/eigh_svd/job.hpp"
#include "linalg/vendor/tuning.hpp"
#include "operation/workspace.hpp"
#include "shoal/problem.hpp"

namespace shoal::eigh_svd {

/// For the unblocked tiers. If `method` cannot take the problem, a later Method does.
struct Tuning {
  Method method = Method::iteration;
  int lanes = 1;
  /// svd: reduce a matrix that is not square to a triangle in the workspace.
  bool qr_first = false;
  /// For that, and for products with its Q.
  int qr_lanes = 256;
  /// A thin problem with longer columns is factored in segments.
  std::size_t segment_bytes = 4096;
  /// The columns that the QR stages have on chip at once.
  std::size_t chunk_bytes = std::size_t{64} * 1024;
  /// The most bytes kept on chip of a matrix that is in the workspace.
  std::size_t on_chip_limit = SIZE_MAX;
  /// The most Jacobi sweeps, QR sweeps for each value, or steps towards a secular root.
  int step_limit = 60;
  std::size_t workspace_free_bytes = max_workspace_free_bytes;  ///< no workspace up to this size
  /// For Method::divide_in_registers: the index of the tile, and the fewest lanes of its grid. A
  /// problem that it cannot hold is divided on chip.
  int tile = 0;
  int grid_lanes = 1;
};

Tuning tuning_for(const Problem& problem, Platform platform);

struct BlockedTuning {
  blocked::Tuning blocks;
  int leaf = 64;  ///< the most columns that one block divides and conquers: from 4 to 64
  int leaf_lanes = 128;
  bool qr_first = false;                 ///< svd: reduce a matrix that is not square to a triangle
  std::size_t on_chip_limit = SIZE_MAX;  ///< the most bytes of poles to deflate on chip
  int step_limit = 60;                   ///< the most steps towards a secular root
  /// One launch makes all the products of a level whose nodes have up to so many columns (twice as
  /// many from four nodes on), or whose products each have up to so many terms over the batch.
  int narrow_node = 136;
  double small_product = 4e7;
  /// From so many columns in the batch, and in a narrow node, one lane forms a merge's whole
  /// vector.
  int many_columns = 8192;
};

BlockedTuning blocked_tuning(const Problem& problem);

/// Whether `tuning_for` gives a method that `shares_a_warp`, for any batch and platform.
bool always_shares_a_warp(const Problem& problem);

/// Whether the workspace has room for the blocked route. This does not depend on the batch.
bool may_be_blocked(const Problem& problem);

/// Whether the blocked route is possible, and beats a thread block for each matrix.
bool blocked_is_faster(const Problem& problem, Device device);

bool lapack_is_faster(const Problem& problem);
bool vendor_eigh_is_faster(const Problem& problem);
bool vendor_svd_is_faster(const Problem& problem);

vendor::Tuning vendor_eigh_tuning(const Problem& problem);
vendor::Tuning vendor_svd_tuning(const Problem& problem);

}  // namespace shoal::eigh_svd
