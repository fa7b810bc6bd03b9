// The choices among the routes and tiers of eig, Schur and Hessenberg.
#pragma once

#include "linalg/blocked/tuning.hpp"
#include "linalg/eig/job.hpp"
#include "operation/workspace.hpp"
#include "shoal/devices.hpp"
#include "shoal/problem.hpp"

namespace shoal::eig {

/// For the single-launch tiers. Tests change it so that small matrices reach every kernel.
struct Tuning {
  int lanes = 1;
  Residence residence = Residence::on_chip;
  int log_capacity = 32;           ///< steps of a sweep between two replays
  bool wide = false;               ///< see Job::is_wide; for a block
  int bulges = 1;                  ///< in a chain, if it is wide and has the lanes: at most 16
  int chain_steps = 32;            ///< between two replays of a chain; a multiple of 4
  int rows_per_bulge = 10;         ///< that an active block needs: at least 2
  int sweeps_per_eigenvalue = 30;  ///< the cap on iteration, for at least 10 eigenvalues
  std::size_t workspace_free_bytes = max_workspace_free_bytes;  ///< no workspace up to this size
};

Tuning tuning_for(const Problem& problem, const DeviceProperties& device);

/// For the blocked route. Tests shrink these. A device with little memory on chip takes smaller
/// windows.
struct MultishiftTuning {
  int lanes = 256;
  int window = 24;       ///< the order of the deflation window, at least 4
  int enough = 12;       ///< deflations in a window that skip the next sweep (cf. laqr0's nibble)
  int fair = 6;          ///< deflations in a window after which its shifts may be approximate
  int bulges = 8;        ///< in a chain: at most 16
  int steps = 32;        ///< that the chain makes between two updates; a multiple of 4
  int lines = 128;       ///< of an update that a block takes at a time
  int blocks = 1;        ///< for each matrix
  int vector_rows = 64;  ///< that a back-substitution has on chip: 3 to 64
  int vectors = 32;      ///< that one block finds: 3 to 32
  int sweeps_per_eigenvalue = 30;
  bool reduces_in_one_block = true;  ///< where the matrix is small enough
  blocked::Tuning reduction = {};
};

/// No device has a tuning that needs more workspace than that of the default `device`.
MultishiftTuning multishift_tuning(const Problem& problem, const DeviceProperties& device = {});

/// Whether the blocked route beats one thread block for each matrix.
bool multishift_is_faster(const Problem& problem, const DeviceProperties& device);

bool lapack_is_faster(const Problem& problem);
bool vendor_is_faster(const Problem& problem);

}  // namespace shoal::eig
