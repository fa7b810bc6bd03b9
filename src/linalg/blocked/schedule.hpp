// A blocked route is a sequence of launches that the host knows in advance. Each launch has several
// thread blocks for a matrix, which seldom wait for each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "linalg/blocked/job.hpp"
#include "linalg/blocked/tuning.hpp"
#include "platform/launch.hpp"
#include "shoal/plan.hpp"

namespace shoal::blocked {

/// The device, stream and batch size that the launches of one call share.
struct Schedule {
  Device device;
  DeviceProperties properties;
  std::int64_t batch = 0;
  Tuning tuning;
  Stream stream = nullptr;

  /// Calls `job.run<T>(team, item, part, on_chip)` on a thread block for each part of each matrix.
  /// A CPU has a thread in place of a block.
  template <class Job>
  void launch(const Job& job, Dtype dtype, const Blocks& blocks) const {
    if (blocks.parts == 0) return;
    shoal::launch(InParts<Job>{job, batch, blocks.parts, shape_of(blocks)}, dtype,
                  {device, stream});
  }

  /// The most on-chip memory that a block can ask for.
  [[nodiscard]] std::size_t on_chip_bytes() const {
    return properties.on_chip_bytes - block_exchange_bytes;
  }

 private:
  [[nodiscard]] TeamShape shape_of(const Blocks& blocks) const;
};

using Steps = std::function<void(const Schedule&, const Buffers&, Scratch)>;

/// A native plan that enqueues `steps`. Its `kernel` is "blocked " and the `method`.
Plan plan_of(const Problem& problem, Device device, const Tuning& tuning, const std::string& method,
             std::size_t workspace_per_matrix, Steps steps);

}  // namespace shoal::blocked
