// What the plan of the generalized eigh hands to the kernels around its stages.
#pragma once

#include "platform/team_shape.hpp"

namespace shoal::generalized {

enum class Step : std::uint8_t {
  mirror,  ///< fills `reduced` from one triangle of `a`
  finish,  ///< sets the phases of `vectors`, and adds eigh's failures to Cholesky's in `info`
};

struct Job {
  Step step = Step::mirror;
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 0;
  int n = 0;
  bool upper = false;

  Input a;
  Output values;
  Output vectors;  ///< null if there are none
  Output reduced;
  std::int32_t* info = nullptr;
};

}  // namespace shoal::generalized
