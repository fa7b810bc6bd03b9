// Every choice between routes and tiers. The numbers are in thresholds.cpp.
#pragma once

#include <cstddef>

#include "linalg/eig/job.hpp"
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

/// Whether `auto` should prefer LAPACK on a CPU.
bool lapack_is_faster(const Problem& problem);

}  // namespace shoal
