#include "linalg/ldl/plan.hpp"

#include "core/arena.hpp"
#include "core/views.hpp"
#include "linalg/direct/plan.hpp"
#include "linalg/ldl/packed.hpp"
#include "linalg/ldl/tasks.hpp"
#include "linalg/ldl/tuning.hpp"
#include "operation/tier_text.hpp"

namespace shoal::ldl {
namespace {

void launch_task(const Problem& problem, const direct::Launch& chosen, const Buffers& buffers,
                 Queue queue) {
  const auto launch_with = [&]<class Task>(const Task& task) {
    launch(Job<Task>{{chosen.job, task, problem.batch * chosen.job.parts, chosen.shape}},
           problem.dtype, queue);
  };
  const auto& in = buffers.inputs;
  const auto& out = buffers.outputs;
  const bool hermitian = problem.options.hermitian;
  if (problem.operation == Operation::ldl_factor) {
    launch_with(FactorTask{in[0], out[0], out[1], hermitian});
  } else {
    launch_with(
        SolveTask{transposed(in[0]), in[1], transposed(in[2]), transposed(out[0]), hermitian});
  }
}

}  // namespace

direct::Needs needs_of(const Problem& problem) {
  const bool solves = problem.operation == Operation::ldl_solve;
  const auto element = static_cast<int>(size_of(problem.dtype));
  return {.lines = problem.rows,
          .length = problem.rows,
          .sides = problem.right_hand_sides,
          .scalar_bytes = 2 * round_up(problem.rows, tile_width) * size_of(problem.dtype),
          .indices = problem.rows * (solves ? 2 : 1),
          .tile_width = tile_width,
          .packed_bytes = solves ? 0 : packed_row(problem.rows, packet_bytes / element) * element};
}

std::size_t workspace_per_matrix(const Problem& problem) {
  if (problem.operation == Operation::ldl_solve && problem.right_hand_sides == 0) return 0;
  return workspace_needed(problem.dtype, needs_of(problem), {});
}

Plan plan_native(const Problem& problem, Device device, direct::Tuning tuning) {
  const bool solves = problem.operation == Operation::ldl_solve;
  if (tuning.storage == Storage::fixed || tuning.storage == Storage::entries)
    tuning.storage = solves ? Storage::tiles : Storage::entries;
  const DeviceProperties properties = device_properties(device);
  if (solves && problem.rows > 0 && problem.right_hand_sides > 0 &&
      choose_launch(problem, needs_of(problem), properties, tuning).job.storage ==
          Storage::entries) {
    fail_to_fit(problem, properties);
  }
  return direct::plan({needs_of, tuning_for, launch_task}, problem, device, tuning);
}

Plan plan(const Problem& problem, Device device) {
  return plan_native(problem, device, tuning_for(problem, device.platform));
}

}  // namespace shoal::ldl
