// Plans and launches the job of linalg/reduction/tiled_job.hpp.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/reduction/form.hpp"

namespace shoal::reduction {

/// The most last columns of `a` that should be reduced in tiles, or 0 if it is better resident. The
/// Hessenberg form takes all or none.
int tiled_order(const blocked::Schedule& schedule, Form form, const blocked::Matrices& a);

/// Reduces an `a` of at most that order. Only the bidiagonal form has a `tau_left`.
void reduce_in_tiles(const blocked::Schedule& schedule, Form form, const blocked::Matrices& a,
                     const blocked::Matrices& tau_left, const blocked::Matrices& tau,
                     const blocked::Scratch& scratch);

/// For the last columns of a matrix of this shape.
std::size_t tiled_scratch(const blocked::Tuning& tuning, Form form, Dtype dtype, std::int64_t rows,
                          std::int64_t cols);

}  // namespace shoal::reduction
