// What the plans of eigh and svd share: the choice of a kernel, and the layout of its memory.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "linalg/eigh_svd/job.hpp"
#include "linalg/eigh_svd/tuning.hpp"
#include "platform/team_shape.hpp"

namespace shoal::eigh_svd {

/// The columns of U, for a problem that is not wide.
inline std::int64_t left_cols(const Problem& problem) {
  return problem.options.full && problem.options.vectors ? problem.rows : problem.cols;
}

struct Tier {
  TeamShape shape;
  Job job;  ///< without its operands
};

/// The tuning's tier for a problem that is not empty and not wide, or the nearest that the device
/// allows. Only if `has_workspace` may it be Method::divide_in_memory.
Tier choose_tier(const Problem& problem, const DeviceProperties& device, const Tuning& tuning,
                 bool has_workspace);

/// The bytes that Method::divide_in_memory takes for such a problem.
std::size_t memory_needed(const Problem& problem);

bool has_workspace(const Problem& problem, const Tuning& tuning);

/// A GPU plan's `kernel`.
std::string describe_tier(int lanes, Method method, bool qr_first);

/// The same for any device.
std::string describe_tier(Device device, const Tier& tier, bool qr_first);

}  // namespace shoal::eigh_svd
