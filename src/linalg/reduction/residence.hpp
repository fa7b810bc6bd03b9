// Plans and launches the reductions of linalg/reduction/resident.hpp.
#pragma once

#include <optional>

#include "linalg/blocked/schedule.hpp"
#include "linalg/reduction/resident_job.hpp"

namespace shoal::reduction {

/// The job that reduces all of `a`, if that fits on chip. Only the bidiagonal form has `tau_left`.
std::optional<ResidentJob> plan_resident(const blocked::Schedule& schedule, Form form,
                                         const blocked::Matrices& a,
                                         const blocked::Matrices& tau_left,
                                         const blocked::Matrices& tau);

/// The columns that are best left when the panels end, or 0. A batch that takes several turns on
/// chip may need fewer once its matrices are smaller.
int resident_order(const blocked::Schedule& schedule, Form form, const blocked::Matrices& a);

/// Returns false, and leaves the matrix alone, if the stream's part of the GPU is too small.
bool run_resident(const blocked::Schedule& schedule, ResidentJob job, blocked::Scratch scratch);

std::size_t resident_scratch(Dtype dtype, std::int64_t rows, std::int64_t cols);

}  // namespace shoal::reduction
