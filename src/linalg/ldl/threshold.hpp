// The constant that every LDL kernel chooses its pivots by.
#pragma once

namespace shoal::ldl {

/// Bunch and Kaufman's alpha, (1 + sqrt(17)) / 8, which minimizes the bound on growth.
inline constexpr double pivot_threshold = 0.6403882032022076;

}  // namespace shoal::ldl
