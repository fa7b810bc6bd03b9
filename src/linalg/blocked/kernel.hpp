// Makes kernels of a job: see linalg/blocked/job.hpp.
#pragma once

#include "core/dispatch.hpp"
#include "linalg/blocked/job.hpp"
#include "platform/kernel.hpp"

namespace shoal::blocked {

template <class Job, class T>
struct Kernel {
  static constexpr int max_registers = Job::max_registers;

  Job job;
  std::int64_t parts;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const std::int64_t item = index / parts;
    job.template run<T>(team, item, static_cast<int>(index - item * parts), on_chip);
  }
};

template <class Job>
concept RealOnly = Job::real_only;

template <Target Where, class Scalar, class Job>
void start(const InParts<Job>& work, Queue queue) {
  using T = std::conditional_t<RealOnly<Job>, Real<Scalar>, Scalar>;
  for_each_team<TeamKind::block>(Kernel<Job, T>{work.job, work.parts}, work.batch * work.parts,
                                 work.shape, queue);
}

}  // namespace shoal::blocked
