// Cholesky by strips: see linalg/strips/job.hpp. It needs no whole columns, so a block is one warp,
// with a strip's part in one *band* of rows. Each band has its own counter of posted steps.
#pragma once

#include "linalg/strips/job.hpp"

namespace shoal::cholesky {

/// Reads the lower triangle of `from`, and writes all of `to`. `scalars` gets an info for each
/// step, counted within it.
struct StripsJob : strips::Job {};

}  // namespace shoal::cholesky
