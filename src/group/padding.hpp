// How a smaller problem is embedded in a larger one, so that the two can share a batch.
//
// A matrix A becomes the block diagonal of A and a multiple of the identity. The native kernels
// keep exact zeros, so the blocks never mix, and A's results are as accurate as they are alone.
#pragma once

#include <array>
#include <optional>

#include "group/jobs.hpp"
#include "shoal/problem.hpp"

namespace shoal::group {

struct Padding {
  /// For each input. A peak puts the second block at the scale of A.
  std::array<Fill, 3> inputs = {};
  std::array<Take, 3> outputs = {};
  /// Where the values are sorted, the second block's are among A's, and have to be sifted out.
  /// These are the places of the values and of their vectors, or -1.
  int values = -1;
  int vectors = -1;
};

/// Nothing if the padding could change the problem's results, its rank or its status.
std::optional<Padding> padding_of(const Problem& problem);

}  // namespace shoal::group
