// Matrix products (gemm), by the vendor's BLAS where it is present and faster, else by shoal's
// kernel.
#pragma once

#include "linalg/blocked/schedule.hpp"

namespace shoal::blocked {

/// c = alpha a b + beta c. With a beta of zero, c is not read. It must not overlap a or b.
void multiply(const Schedule& schedule, double alpha, const Matrices& a, const Matrices& b,
              double beta, const Matrices& c);

/// c = a b for a small c and a long inner dimension, which is cut into slices to keep more thread
/// blocks busy (split-k). `spare` holds the partial results, and so limits their number. It is
/// column-major, with as many rows as c.
void multiply_long(const Schedule& schedule, const Matrices& a, const Matrices& b,
                   const Matrices& c, const Matrices& spare);

}  // namespace shoal::blocked
