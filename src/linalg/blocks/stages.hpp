// For plans that are made of other plans and of light kernels.
#pragma once

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <string>

#include "platform/dispatch.hpp"
#include "shoal/plan.hpp"

namespace shoal {

/// Calls `Kernels<Where>::launch` of a `*_light_kernels.cpp`, which picks the scalar type itself.
template <template <Target> class Kernels, class Job>
void launch_on(Device device, const Job& job, Stream stream) {
  if (device.platform == Platform::cpu) {
    Kernels<Target::cpu>::launch(job, {});
  } else if constexpr (gpu::built) {
    Kernels<Target::gpu>::launch(job, {device.ordinal, stream});
  }
}

/// The least power of two that is no less than `wanted`, but at most `most`.
inline int lanes_for(std::int64_t wanted, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(wanted, 1, most))));
}

/// Teams of so many lanes, a power of two, that keep nothing on chip. A CPU judges by the bytes
/// that one team works on whether to wake its threads.
inline TeamShape team_off_chip(const DeviceProperties& device, int lanes, std::size_t bytes) {
  if (device.warp_width == 1) {
    return {.on_chip_stride = static_cast<int>(std::min(bytes, device.on_chip_bytes))};
  }
  if (lanes > device.warp_width) return {.kind = TeamKind::block, .lanes = lanes};
  return {.kind = TeamKind::group, .lanes = lanes, .teams_per_block = 128 / lanes};
}

/// Another operation on the same batch of matrices, by the same back end.
inline Problem stage_of(const Problem& whole, Operation operation, const Options& options = {}) {
  return {operation, whole.dtype, whole.batch, whole.rows, whole.cols, options, whole.backend};
}

/// The plan of stages that run one after another, and so share a workspace. It lacks `enqueue`.
inline Plan composed(const Problem& problem, Device device, std::initializer_list<Plan> stages) {
  Plan whole{problem, device, Backend::native, "", 0, true, {}};
  for (const Plan& stage : stages) {
    if (stage.route != Backend::native) whole.route = stage.route;
    if (!whole.kernel.empty()) whole.kernel += "; ";
    whole.kernel += std::string(name(stage.problem.operation)) + ": " + stage.kernel;
    whole.workspace_bytes = std::max(whole.workspace_bytes, stage.workspace_bytes);
    whole.capturable = whole.capturable && stage.capturable;
  }
  return whole;
}

}  // namespace shoal
