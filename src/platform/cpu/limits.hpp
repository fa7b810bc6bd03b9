#pragma once

#include <cstddef>

namespace shoal::cpu {

/// A thread's stand-in for shared memory, on its stack. A little more than the smallest GPU
/// has, since one lane needs room for what a block keeps in registers.
inline constexpr std::size_t on_chip_bytes = std::size_t{80} * 1024;

}  // namespace shoal::cpu
