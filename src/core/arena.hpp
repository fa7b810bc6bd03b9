// Lays out the arrays of a workspace or of shared memory. The same calls give the total size and
// the offsets, so the two cannot disagree.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shoal {

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

constexpr int divide_up(std::int64_t count, std::int64_t unit) {
  return static_cast<int>((count + unit - 1) / unit);
}

/// Rounds up to an odd multiple of `unit`. Arrays that far apart start in different banks of shared
/// memory, which avoids bank conflicts.
constexpr std::size_t odd_multiple(std::size_t value, std::size_t unit) {
  return (round_up(value, unit) / unit | 1U) * unit;
}

class Arena {
 public:
  /// Reserves `bytes` and returns their offset.
  std::int64_t take(std::size_t bytes, std::size_t alignment) {
    const std::size_t offset = round_up(used_, alignment);
    used_ = offset + bytes;
    return static_cast<std::int64_t>(offset);
  }

  [[nodiscard]] std::size_t size() const { return used_; }

 private:
  std::size_t used_ = 0;
};

}  // namespace shoal
