// Every choice between routes and tiers. The numbers are in thresholds.cpp.
#pragma once

#include <climits>
#include <cstddef>
#include <cstdint>

#include "linalg/direct/storage.hpp"
#include "linalg/eig/job.hpp"
#include "linalg/large/tuning.hpp"
#include "linalg/spectral/job.hpp"
#include "shoal/problem.hpp"

namespace shoal {

/// For eig, Schur and Hessenberg. Tests change it so that small matrices reach every kernel.
struct EigTuning {
  int lanes = 1;
  eig::Residence residence = eig::Residence::on_chip;
  int log_capacity = 32;           ///< steps of a sweep between two replays
  int sweeps_per_eigenvalue = 30;  ///< the cap on iteration, for at least 10 eigenvalues
  std::size_t workspace_free_bytes = std::size_t{48} * 1024;  ///< a matrix this small has none
};

EigTuning eig_tuning(const Problem& problem);

/// For eigh and svd. A method that cannot serve gives way to a later one.
struct SpectralTuning {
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
  /// On what is kept on chip of a matrix in the workspace.
  std::size_t on_chip_limit = SIZE_MAX;
  /// On Jacobi sweeps, on QR sweeps for each value, and on steps towards a root.
  int step_limit = 60;
  std::size_t workspace_free_bytes = std::size_t{48} * 1024;  ///< a matrix this small has none
};

SpectralTuning spectral_tuning(const Problem& problem, Platform platform);

/// For Cholesky, LU, QR and their solves. A storage that cannot serve gives way to one that can.
struct DirectTuning {
  Storage storage = Storage::tiles;
  int lanes = 1;  ///< a power of two, or whole warps
  /// In a block, the first warp factors a panel alone.
  bool warp_panel = true;
  /// On the right-hand sides that a team has on chip at once.
  int chunk_limit = INT_MAX;
  /// The teams that share out the right-hand sides of one matrix, each of at least a warp.
  int parts = 1;
  /// On what is kept on chip of a matrix in the workspace.
  std::size_t on_chip_limit = SIZE_MAX;
  /// A matrix this small has no workspace. A right-hand side over a quarter of it is kept there.
  std::size_t workspace_free_bytes = std::size_t{48} * 1024;
};

DirectTuning direct_tuning(const Problem& problem, Platform platform);

/// For a matrix over 48 KB: whether any batch or device cuts it into blocks, whether any spills it,
/// and whether this one cuts it.
bool may_take_blocks(const Problem& problem);
bool may_spill(const Problem& problem);
bool takes_blocks(const Problem& problem, Platform platform, bool fits_on_chip);

large::Tuning blocked_tuning(const Problem& problem);

/// Whether `auto` should prefer LAPACK on a CPU.
bool lapack_is_faster(const Problem& problem);

}  // namespace shoal
