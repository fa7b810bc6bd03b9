// The CPU's tier for a batch of small matrices, with one matrix in each lane of a vector.
#pragma once

#include <cstdint>
#include <optional>

#include "platform/simd/dispatch.hpp"
#include "shoal/plan.hpp"

namespace shoal::simd {

enum class Family : std::uint8_t {
  cholesky,
  lu,
  tridiagonal,
  ldl_factor,
  ldl_solve,
  apply_q,
  qr,
  eigh,
  svd,
  eig,
  expm
};

/// The kernel that can take this valid problem, if any can.
std::optional<Family> family_of(const Problem& problem);

/// For a problem that has a family. A matrix that the kernel declines goes to the `scalar` plan,
/// which is for a batch of one and sets the workspace. This processor must have the set.
Plan plan(const Problem& problem, Plan scalar, InstructionSet set = instruction_set());

}  // namespace shoal::simd
