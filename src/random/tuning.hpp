// How many values a lane draws.
#pragma once

#include <cstdint>

namespace shoal::random {

// A *turn* is `values_at_once` values. Once the lanes fill the device, each takes more turns, to
// amortize its setup.
inline constexpr std::int64_t lanes_of_a_processor = 4096;
inline constexpr std::int64_t most_turns = 32;
inline constexpr int turns_of_a_thread = 256;

/// A CPU hashes a stream of so many values by vectors.
inline constexpr std::int64_t fewest_hashed_ahead = 8;

}  // namespace shoal::random
