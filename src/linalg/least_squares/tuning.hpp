// The choice of teams for lstsq and pinv, after their svd.
#pragma once

#include <cstdint>

namespace shoal::least_squares {

/// With fewer lanes than this in all, a GPU is not full and only latency counts.
inline constexpr std::int64_t few_lanes = 65536;

}  // namespace shoal::least_squares
