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

/// For one matrix, on any device.
std::size_t workspace_needed(Dtype dtype, const Needs& needs, const Tuning& tuning);

/// The tuning's tier, or the nearest that the device allows.
Launch choose_launch(const Problem& problem, const Needs& needs, const DeviceProperties& device,
                     const Tuning& tuning);

}  // namespace shoal::direct
