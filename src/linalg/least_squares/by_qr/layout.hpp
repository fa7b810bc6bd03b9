// The teams of qr_lstsq, and the layout of their memory.
#pragma once

#include <cstddef>
#include <optional>

#include "linalg/least_squares/by_qr/job.hpp"
#include "linalg/least_squares/tuning.hpp"

namespace shoal::least_squares {

/// Whether a problem takes one launch and no workspace on every device.
bool is_small(const Problem& problem);

/// Whether a small problem's solutions are refined where the matrix is ill-conditioned.
bool is_refined(const Problem& problem);

/// The most rows of a segment that fit in `bytes`, with a few right-hand sides.
int rows_that_fit(const Problem& problem, std::size_t bytes);

/// The job, without its operands, for lines of this `length` that are cut into `segments`. Nothing
/// if a segment does not fit on chip.
std::optional<QrJob> choose_job(const Problem& problem, Device where, const QrTuning& tuning,
                                int length, int segments);

}  // namespace shoal::least_squares
