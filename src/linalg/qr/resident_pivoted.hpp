// Plans and launches the job of linalg/qr/resident_pivoted_job.hpp.
#pragma once

#include <optional>

#include "linalg/householder/block_reflectors.hpp"
#include "linalg/qr/resident_pivoted_job.hpp"

namespace shoal::qr {

/// Nothing if the matrix does not fit the GPU's shared memory, or the batch would take too many
/// turns. `pinned` has the number of pinned columns, which are in their places.
std::optional<ResidentPivoting> plan_resident(const blocked::Schedule& schedule,
                                              const householder::Reflectors& a,
                                              const blocked::Matrices& order,
                                              const blocked::Matrices& pinned);

/// Returns false, with the matrix unchanged, if the stream's part of the GPU cannot hold the
/// blocks.
bool run_resident(const blocked::Schedule& schedule, ResidentPivoting job,
                  blocked::Scratch scratch);

std::size_t resident_scratch(Dtype dtype, std::int64_t rows, std::int64_t cols);

}  // namespace shoal::qr
