// What the plan of eigh_cotangent hands to its kernel.
#pragma once

#include "platform/team_shape.hpp"

namespace shoal::eigh_cotangent {

struct Job {
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 0;
  int n = 0;
  TeamShape shape;

  Input v;
  Input w;
  Input gw;
  Input gv;
  Input mixing;
  Output
      inner;    ///< Hermitian, or NaN if the cotangents show that the loss uses a cluster's vectors
  Output room;  ///< n x 2 real numbers
  std::int32_t* info = nullptr;
};

}  // namespace shoal::eigh_cotangent
