// Makes kernels of a job: see linalg/large/launch.hpp.
#pragma once

#include "core/dispatch.hpp"
#include "linalg/blocks/spread.hpp"
#include "linalg/large/launch.hpp"

namespace shoal::large {

template <class Job, class T>
struct Kernel {
  static constexpr int max_registers = Job::max_registers;

  Job job;
  std::int64_t parts;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const std::int64_t item = index / parts;
    job.template run<T>(team, item, static_cast<int>(index - item * parts), on_chip);
  }
};

template <class Job>
concept RealOnly = Job::real_only;

template <Target Where, class Job>
void Launcher<Where, Job>::launch(const Job& job, Dtype dtype, std::int64_t batch,
                                  std::int64_t parts, const TeamShape& shape, Queue queue) {
  with_scalar(dtype, [&]<class Scalar>() {
    using T = std::conditional_t<RealOnly<Job>, Real<Scalar>, Scalar>;
    for_each_block(Kernel<Job, T>{job, parts}, batch * parts, shape, queue);
  });
}

}  // namespace shoal::large
