#pragma once

#include <cstddef>

namespace shoal::cpu {

/// A thread's stand-in for shared memory, on its stack. As much as the smallest GPU has.
inline constexpr std::size_t on_chip_bytes = std::size_t{64} * 1024;

}  // namespace shoal::cpu
