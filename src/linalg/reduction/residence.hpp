// Plans and launches the reductions of linalg/reduction/resident.hpp.
#pragma once

#include <optional>

#include "linalg/blocked/schedule.hpp"
#include "linalg/reduction/resident_job.hpp"

namespace shoal::reduction {

/// The job that reduces all of `a`, if that fits on chip and is faster there than by panels. A
/// Hermitian `a` has no `tau_left`.
std::optional<ResidentJob> plan_resident(const blocked::Schedule& schedule,
                                         const blocked::Matrices& a,
                                         const blocked::Matrices& tau_left,
                                         const blocked::Matrices& tau);

/// Returns false, and leaves the matrix alone, if the stream's part of the GPU is too small.
bool run_resident(const blocked::Schedule& schedule, ResidentJob job, blocked::Scratch scratch);

std::size_t resident_scratch(Dtype dtype, std::int64_t rows, std::int64_t cols);

}  // namespace shoal::reduction
