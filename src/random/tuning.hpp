// How many values a lane draws.
#pragma once

#include <cstdint>

namespace shoal::random {

// A lane takes more turns, to spread the cost of its start, once the lanes fill the device.
inline constexpr std::int64_t lanes_of_a_processor = 4096;
inline constexpr std::int64_t most_turns = 32;
inline constexpr int turns_of_a_thread = 256;

}  // namespace shoal::random
