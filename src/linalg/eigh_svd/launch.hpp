// The launches of eigh and svd. Each names its two solvers, which its `*_kernels.cpp` define.
#pragma once

#include "linalg/eigh_svd/job.hpp"
#include "platform/launch.hpp"

namespace shoal::eigh_svd {

/// For Method::jacobi and Method::iteration.
template <class Solver>
struct SmallJob : ForTeams<Job> {};

template <class Solver>
struct DivideJob : ForTeams<Job> {};

template <class Small, class Divide>
void launch_method(const ForTeams<Job>& work, Dtype dtype, Queue queue) {
  if (shares_a_warp(work.job.method)) {
    launch(SmallJob<Small>{work}, dtype, queue);
  } else {
    launch(DivideJob<Divide>{work}, dtype, queue);
  }
}

}  // namespace shoal::eigh_svd
