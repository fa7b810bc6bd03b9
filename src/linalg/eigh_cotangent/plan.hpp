// The step of eigh's first derivative that lies between its products, as one kernel. An eager
// framework would need a hundred launches for it.
#pragma once

#include <cstddef>

#include "linalg/large/launch.hpp"
#include "shoal/plan.hpp"

namespace shoal::eigh_cotangent {

/// A block for each matrix. Leaves the Hermitian `inner`, which is NaN if the cotangents show that
/// the loss uses the vectors of a cluster.
struct Job {
  static constexpr int max_registers = 64;

  large::Matrices v;
  large::Matrices w;
  large::Matrices gw;
  large::Matrices gv;
  large::Matrices mixing;
  large::Matrices inner;
  large::Matrices reaches;  ///< real scratch, n x 2
  std::int32_t* info;

  template <class T, class Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

std::size_t workspace_per_matrix(const Problem& problem);

/// The native route.
Plan plan(const Problem& problem, Device device);

}  // namespace shoal::eigh_cotangent
