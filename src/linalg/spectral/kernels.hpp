// The launches of eigh and svd. Each solver is defined in its own `*_kernels.cpp`.
#pragma once

#include "linalg/spectral/job.hpp"

namespace shoal::eigh {
struct SmallSolver;   // NOLINT(bugprone-forward-declaration-namespace)
struct DivideSolver;  // NOLINT(bugprone-forward-declaration-namespace)
}  // namespace shoal::eigh

namespace shoal::svd {
struct SmallSolver;   // NOLINT(bugprone-forward-declaration-namespace)
struct DivideSolver;  // NOLINT(bugprone-forward-declaration-namespace)
}  // namespace shoal::svd

namespace shoal::spectral {

template <Target Where, class Solver, class T>
void launch_small(const Job& job, std::int64_t batch, const TeamShape& shape, Queue queue);

template <Target Where, class Solver, class T>
void launch_divide(const Job& job, std::int64_t batch, const TeamShape& shape, Queue queue);

template <Target Where, class Small, class Divide, class T>
void launch(const Job& job, std::int64_t batch, const TeamShape& shape, Queue queue) {
  (job.method <= Method::iteration ? launch_small<Where, Small, T>
                                   : launch_divide<Where, Divide, T>)(job, batch, shape, queue);
}

}  // namespace shoal::spectral
