// What every native plan says about its kernel.
#pragma once

#include <string>

#include "core/failure.hpp"
#include "shoal/devices.hpp"

namespace shoal {

/// The start of a plan's `kernel` text, such as "32 lanes per matrix, ".
inline std::string describe_team(int lanes, Platform platform = Platform::cuda) {
  if (platform == Platform::cpu) return "one thread per matrix, ";
  return (lanes == 1 ? "one lane" : std::to_string(lanes) + " lanes") + " per matrix, ";
}

[[noreturn]] inline void fail_to_fit(const Problem& problem, const DeviceProperties& device) {
  fail(problem, Status::unavailable,
       device.name + " has too little shared memory for a matrix of " + shape_text(problem));
}

}  // namespace shoal
