// LU by strips: see linalg/strips/job.hpp. No row moves until the end. Each step has every row's
// *place*, the row that the swaps so far would have taken it to, in its tiles' spare columns.
#pragma once

#include "linalg/strips/job.hpp"

namespace shoal::lu {

/// Factors `from` into `to` as getrf does. `scalars` gets the 0-based pivots.
struct StripsJob : strips::Job {};

}  // namespace shoal::lu
