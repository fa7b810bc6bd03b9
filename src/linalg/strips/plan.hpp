// Sizes and prepares the jobs of linalg/strips/job.hpp.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/strips/job.hpp"

namespace shoal::strips {

using blocked::Matrices;

/// The warps that cover so many rows.
int warps_for(Dtype dtype, std::int64_t rows);

/// Whether blocks with whole columns can take `count` to factor, or so many reflectors.
bool serves(const DeviceProperties& device, const blocked::Tuning& tuning, Dtype dtype,
            std::int64_t rows, std::int64_t count);

/// The scratch bytes per matrix of a job of this size, and of all those that `serves` allows up to
/// it.
std::size_t mail_bytes(Dtype dtype, std::int64_t rows, std::int64_t count);
std::size_t scratch_for(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                        std::int64_t count);

/// A job on `to` with the mail for `count` columns, and no blocks yet.
Job job_for(const blocked::Schedule& schedule, const Matrices& from, const Matrices& to,
            const Matrices& scalars, int count, blocked::Scratch scratch);

/// Gives the job a `Block` for each strip, whose method has so many bytes on chip.
void take_whole_columns(const blocked::Schedule& schedule, Job& job, std::size_t method_bytes);

/// Sets the window, so that a full GPU works on about so many warps of each matrix.
void set_window(const blocked::Schedule& schedule, Job& job, int warps);

void clear_counters(const blocked::Schedule& schedule, const Job& job);

}  // namespace shoal::strips
