// Householder QR of a large matrix: blocks of columns, each factored by halves (Elmroth and
// Gustavson 2000). And the products with its Q.
#pragma once

#include "linalg/large/reflectors.hpp"

namespace shoal::qr {

std::size_t blocked_workspace(const Problem& problem, const large::Tuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const large::Tuning& tuning);

/// What `factor_blocked` needs for each matrix.
std::size_t factor_scratch(const large::Tuning& tuning, Dtype dtype, std::int64_t rows,
                           std::int64_t cols);

/// In place, as geqrf does.
void factor_blocked(const large::Schedule& schedule, const large::Reflectors& a,
                    const large::Scratch& scratch);

}  // namespace shoal::qr
