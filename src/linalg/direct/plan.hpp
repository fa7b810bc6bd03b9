// The plan of one launch, with a team for each matrix, for Cholesky, LU or QR.
#pragma once

#include <string>

#include "linalg/direct/tier.hpp"
#include "platform/launch.hpp"
#include "shoal/plan.hpp"

namespace shoal::direct {

/// The host's interface to a task's kernel.
struct OnChip {
  Needs (*needs)(const Problem&);
  Tuning (*tuning)(const Problem&, Platform);
  void (*launch)(const Problem&, const Launch&, const Buffers&, Queue);
};

/// The `launch` of a task.
template <class Task>
void launch_task(const Problem& problem, const Launch& chosen, const Buffers& buffers,
                 Queue queue) {
  launch(TaskJob<Task>{chosen.job, Task::bind(problem, buffers), problem.batch * chosen.job.parts,
                       chosen.shape},
         problem.dtype, queue);
}

/// Plans one launch of `task`, in the tier that `choose_launch` gives for this tuning.
Plan plan(const OnChip& task, const Problem& problem, Device device, const Tuning& tuning);

/// Launches `task` as `chosen`, on these buffers.
void enqueue(const OnChip& task, const Problem& problem, Device device, Launch chosen,
             const Buffers& buffers, Workspace workspace, Stream stream);

/// The text of `Plan::kernel` for a tier.
std::string describe_tier(int lanes, Storage storage, Platform platform = Platform::cuda);

}  // namespace shoal::direct
