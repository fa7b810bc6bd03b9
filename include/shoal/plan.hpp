// Plan, then run: the pair of calls behind every operation and every front end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "shoal/problem.hpp"
#include "shoal/types.hpp"

namespace shoal {

struct Buffers {
  std::span<const Input> inputs;    ///< as listed by `input_shapes`
  std::span<const Output> outputs;  ///< as listed by `output_shapes`; none may overlap an input
  std::int32_t* info = nullptr;     ///< one per matrix, on the device; may be null
};

/// How a problem will be solved on a device. Any number of threads may run one plan at once.
struct Plan {
  Problem problem;
  Device device;
  Backend route = Backend::native;  ///< never `automatic`
  std::string kernel;               ///< the tier or library routine, for people to read
  std::size_t workspace_bytes = 0;  ///< for the whole batch
  bool capturable = false;          ///< whether `run` may be recorded in a CUDA or HIP graph

  /// The route's entry point, which trusts its arguments. Call `run` instead.
  std::function<void(const Buffers&, Workspace, Stream)> enqueue;
};

/// Checks the problem and chooses a route. Throws Error; enqueues nothing.
Plan plan(const Problem& problem, Device device);

/// Enqueues the work on a GPU's stream, or does it before returning on the CPU. Throws Error.
void run(const Plan& plan, const Buffers& buffers, Workspace workspace, Stream stream = nullptr);

}  // namespace shoal
