// Products of blocks, by the vendor's BLAS where it is there and faster, else by shoal's own.
#pragma once

#include "linalg/blocked/schedule.hpp"

namespace shoal::blocked {

/// c = alpha a b + beta c. With a beta of zero, c is not read. It must not overlap a or b.
void multiply(const Schedule& schedule, double alpha, const Matrices& a, const Matrices& b,
              double beta, const Matrices& c);

/// c = a b, where c is small and the sums are long. Slices of them keep more blocks busy, as far as
/// there is room for their results in `spare`, which has as many rows as c and contiguous columns.
void multiply_long(const Schedule& schedule, const Matrices& a, const Matrices& b,
                   const Matrices& c, const Matrices& spare);

}  // namespace shoal::blocked
