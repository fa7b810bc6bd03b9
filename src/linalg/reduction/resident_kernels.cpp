#include "linalg/reduction/resident_job.hpp"
#include "platform/kernel.hpp"

#ifndef SHOAL_TARGET_CPU
#include "linalg/reduction/resident.hpp"

namespace shoal::reduction {

template <class T, Form Result>
struct ResidentKernel {
  static constexpr int max_registers = 128;

  ResidentJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t block, std::byte* on_chip) const {
    const int part = static_cast<int>(block) % job.parts;
    SHOAL_UNROLL(1)
    for (std::int64_t item = static_cast<int>(block) / job.parts; item < job.batch;
         item += job.at_once) {
      ResidentReduction<T, Result, Team>(team, job, item, part, on_chip).run();
    }
  }
};

}  // namespace shoal::reduction
#endif

namespace shoal::reduction {

/// A CPU never plans this job.
template <Target Where, class T>
void start([[maybe_unused]] const ResidentJob& job, [[maybe_unused]] Queue queue) {
#ifndef SHOAL_TARGET_CPU
  const int blocks = job.at_once * job.parts;
  const auto run = [&]<Form Result>() {
    if (job.form == Result)
      gpu::for_blocks_together(ResidentKernel<T, Result>{job}, blocks, job.shape, queue);
  };
  run.template operator()<Form::tridiagonal>();
  run.template operator()<Form::bidiagonal>();
  run.template operator()<Form::hessenberg>();
#endif
}

}  // namespace shoal::reduction

SHOAL_LAUNCH_BY_DTYPE(reduction::ResidentJob);
