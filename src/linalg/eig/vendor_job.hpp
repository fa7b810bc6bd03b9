// The check of the vendor's eigenvectors, which its balancing may have spoilt.
#pragma once

#include "linalg/blocked/screening_job.hpp"
#include "linalg/eig/job.hpp"

namespace shoal::eig {

/// A thread block for each right vector of the finished outputs. If its residual is too large, its
/// value becomes NaN, so that linalg/vendor/fallback.hpp gives the matrix to the native route.
struct RejectLargeResiduals {
  static constexpr int max_registers = 64;

  Request request;
  blocked::Record record;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::eig
