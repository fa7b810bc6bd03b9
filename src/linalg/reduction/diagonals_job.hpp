// The last launch of a reduction to tridiagonal or bidiagonal form.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::reduction {

/// Copies out the diagonal, which it also makes real in `a`, and the subdiagonal.
struct CopyDiagonals {
  static constexpr int max_registers = 32;
  static constexpr int lanes = 128;

  blocked::Matrices a;
  blocked::Matrices diagonal;
  blocked::Matrices subdiagonal;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::reduction
