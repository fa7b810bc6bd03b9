// Products of blocks, by the vendor's BLAS where it is there and faster, else by shoal's own.
#pragma once

#include "linalg/large/schedule.hpp"

namespace shoal::large {

/// c = alpha a b + beta c. With a beta of zero, c is not read. It must not overlap a or b.
void multiply(const Schedule& schedule, double alpha, const Matrices& a, const Matrices& b,
              double beta, const Matrices& c);

}  // namespace shoal::large
