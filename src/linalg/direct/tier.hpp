// The choice of a kernel for Cholesky, LU, QR and their solves, and the layout of its memory.
#pragma once

#include <cstddef>

#include "linalg/direct/job.hpp"
#include "linalg/direct/tuning.hpp"

namespace shoal::direct {

struct Launch {
  TeamShape shape;
  Job job;  ///< without its operands
};

/// The workspace bytes per matrix, which do not depend on the device. Zero for a small matrix.
std::size_t workspace_needed(Dtype dtype, const Needs& needs, const Tuning& tuning);

/// The tuning's tier, or the nearest that the device allows. Throws Error if none fits.
Launch choose_launch(const Problem& problem, const Needs& needs, const DeviceProperties& device,
                     const Tuning& tuning);

}  // namespace shoal::direct
