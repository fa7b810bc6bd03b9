// The first step of the eigenvalue and singular value routes for large matrices, native or vendor:
// a check for non-finite entries, and safe scaling as in lascl.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/blocked/screening_job.hpp"

namespace shoal::blocked {

/// Fills all of `to` from an input of its shape and dtype, and initializes the record. A power of
/// two brings the largest entry between 2^-8 and 2^(ceiling + 1), or as near as one factor can. A
/// matrix that is not finite is replaced by the identity, so that later steps end as usual.
void screen(const Schedule& schedule, const Matrices& from, Read read, const Matrices& to,
            const Record& record, int ceiling = 0);

}  // namespace shoal::blocked
