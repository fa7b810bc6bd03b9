// Plans for sqrtm and logm of general matrices, the equations and sorted_schur.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::functions {

/// For tests and benchmarks, which send a small matrix through any kernel.
struct SchurTuning {
  int lanes = 0;        ///< 0 for as many as schur has
  bool staged = false;  ///< whether schur is a launch of its own, even where it need not be
};

std::size_t schur_workspace(const Problem& problem);

Plan plan_from_schur(const Problem& problem, Device device, const SchurTuning& tuning = {});

}  // namespace shoal::functions
