// Makes kernels of the jobs of linalg/strips/job.hpp. Only a GPU with tensor cores plans them, so
// they are compiled for no other.
#pragma once

#include "linalg/strips/job.hpp"
#include "platform/kernel.hpp"
#include "platform/tensor_cores.hpp"

namespace shoal::strips {

template <class Work, class JobOfWork>
struct Kernel {
  static constexpr int max_registers = 128;

  JobOfWork job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()([[maybe_unused]] const Team& team,
                               [[maybe_unused]] std::int64_t index,
                               [[maybe_unused]] std::byte* on_chip) const {
    if constexpr (Team::kind == TeamKind::block && gpu::has_fragments)
      Work::run(team, job, static_cast<int>(index), on_chip);
  }
};

/// Calls `Work::run(team, job, index, on_chip)` on so many thread blocks for each matrix.
template <class Work, class JobOfWork, Target Where = this_target>
void for_blocks(const JobOfWork& job, int blocks, Queue queue) {
  for_each_team<TeamKind::block>(Kernel<Work, JobOfWork>{job}, std::int64_t{job.batch} * blocks,
                                 job.shape, queue);
}

}  // namespace shoal::strips
