// qr_lstsq by LAPACK, on the CPU's threads.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::least_squares {

Plan plan_lapack(const Problem& problem);

}  // namespace shoal::least_squares
