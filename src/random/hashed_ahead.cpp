// This is host code, which unlike a kernel is vectorized by the compiler.
#include "random/hashed_ahead.hpp"

namespace shoal::random {

[[gnu::flatten]] void SpanHashes::fill(Words key, std::uint64_t origin, int count) {
  const Words start = random::key(origin);
  for (int i = 0; i < count; ++i) {
    // In 32 bits, so that a vector has as many counters as hashes.
    const std::uint32_t low = start.second + i;
    const Words hash = threefry2x32(key, {start.first + (low < start.second ? 1 : 0), low});
    first[i] = hash.first;
    second[i] = hash.second;
  }
}

}  // namespace shoal::random
