// The host's part in a launch whose blocks write to each other.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "platform/memory.hpp"
#include "shoal/error.hpp"

namespace shoal::blocked {

/// Enqueues zeros for what one `Scratch::take` gave to the whole batch.
inline void clear_mail(const Schedule& schedule, const Matrices& mail) {
  clear(schedule.device, mail.at.data, schedule.batch * mail.at.batch_stride * size_of(mail.dtype),
        schedule.stream);
}

/// Starts a cooperative launch. Returns false, with the job not begun, if the stream's part of the
/// GPU cannot hold all the blocks.
template <class Job>
bool try_together(const Schedule& schedule, const Job& job, Dtype dtype) {
  try {
    launch(job, dtype, {schedule.device, schedule.stream});
  } catch (const Error& error) {
    if (error.status() != Status::unavailable) throw;
    return false;
  }
  return true;
}

/// The same, after clearing the job's `mail`.
template <class Job>
bool launch_together(const Schedule& schedule, const Job& job, Dtype dtype, const Matrices& mail) {
  clear_mail(schedule, mail);
  return try_together(schedule, job, dtype);
}

}  // namespace shoal::blocked
