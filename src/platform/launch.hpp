// The one way for host code to start a kernel.
//
// A *job* is plain data that says what to do. `launch` hands it to the `start` function of a
// `*_kernels.cpp`, as that was compiled for the queue's device: see platform/kernel.hpp.
#pragma once

#include "core/dispatch.hpp"
#include "platform/queue.hpp"
#include "platform/team_shape.hpp"

namespace shoal {

namespace cpu {
template <class Job, class T>
void enter(const Job& job, Queue queue);
}  // namespace cpu

namespace gpu {
/// Weak, so that the same host code links into the library that has no GPU's kernels. There no plan
/// can be made for a GPU.
template <class Job, class T>
[[gnu::weak]] void enter(const Job& job, Queue queue);
}  // namespace gpu

/// Enqueues the job on a GPU, or does it on the CPU. T is void unless its kernels take a scalar
/// type.
template <class T = void, class Job>
void launch(const Job& job, Queue queue) {
  if (queue.device.platform == Platform::cpu) {
    cpu::enter<Job, T>(job, queue);
  } else {
    gpu::enter<Job, T>(job, queue);
  }
}

/// The same with the scalar type that `dtype` names.
template <class Job>
void launch(const Job& job, Dtype dtype, Queue queue) {
  with_scalar(dtype, [&]<class T>() { launch<T>(job, queue); });
}

/// A job with its launch configuration, for a job that has no TeamShape of its own.
template <class Job>
struct ForTeams {
  Job job;
  std::int64_t count;  ///< of items, each of which gets a team
  TeamShape shape;
};

}  // namespace shoal
