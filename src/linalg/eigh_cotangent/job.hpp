// What the plan of eigh_cotangent hands to its kernel.
#pragma once

#include "platform/team_shape.hpp"

namespace shoal::eigh_cotangent {

/// `v` and `w` are eigh's results, `gv` and `gw` their cotangents, and `projected` is V^H gv once
/// the phase convention has been pulled back.
struct Job {
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 0;
  int n = 0;
  TeamShape shape;

  Input v;
  Input w;
  Input gw;
  Input gv;
  Input projected;
  /// Hermitian. Its diagonal is NaN if the cotangents show that the loss uses a cluster's vectors.
  Output inner;
  Output room;  ///< workspace of n x 2 real numbers
  std::int32_t* info = nullptr;
};

}  // namespace shoal::eigh_cotangent
