// Makes a kernel of a `PanelLaunch`. A `*_kernels.cpp` defines `run_phase<T>(team, launch, place,
// phase)` in the namespace of its phases, and ends with `SHOAL_LAUNCH_BY_DTYPE(PanelLaunch<...>)`.
#pragma once

#include "linalg/reduction/completion.hpp"
#include "linalg/reduction/pass.hpp"
#include "platform/kernel.hpp"

namespace shoal::reduction {

template <class T, class Phases>
struct PanelKernel {
  static constexpr int max_registers = 128;

  PanelLaunch<Phases> launch;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t block, std::byte* on_chip) const {
    const PanelJob& job = launch.job;
    Place place = Place::of(job, block, on_chip);
    SHOAL_UNROLL(1)
    for (; place.item < job.batch; place.item += job.at_once) {
      for_steps(team, job.first_phase, job.end_phase, [&](int phase) {
        if (phase > job.first_phase) place.arrive(team, job, phase - job.first_phase);
        run_phase<T>(team, launch, place, phase);
      });
      team.sync();
    }
  }
};

template <Target Where, class T, class Phases>
void start(const PanelLaunch<Phases>& launch, Queue queue) {
  const PanelJob& job = launch.job;
  const PanelKernel<T, Phases> kernel{launch};
#ifndef SHOAL_TARGET_CPU
  if (job.is_cooperative()) {
    gpu::for_blocks_together(kernel, static_cast<int>(job.at_once * job.parts), job.shape, queue);
    return;
  }
#endif
  for_each_team<TeamKind::block>(kernel, job.at_once * job.parts, job.shape, queue);
}

}  // namespace shoal::reduction
