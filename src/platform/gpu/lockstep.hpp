// Teams of any size behind one type. See `for_each_in_lockstep` in platform/kernel.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "platform/gpu/teams.hpp"
#include "platform/team_shape.hpp"

namespace shoal::gpu {

/// 2^k lanes of a warp, or a whole thread block. All the teams of a warp make the same calls
/// together, even one that has no matrix.
class LockstepTeam {
 public:
  static constexpr TeamKind kind = TeamKind::group;

  SHOAL_DEVICE LockstepTeam(int rank, int size, std::byte* exchange)
      : rank_(rank), size_(size), exchange_(exchange) {}

  [[nodiscard]] SHOAL_DEVICE int rank() const { return rank_; }
  [[nodiscard]] SHOAL_DEVICE int size() const { return size_; }

  [[nodiscard]] SHOAL_DEVICE bool has_whole_warps() const { return size_ >= warp_width(); }

  SHOAL_DEVICE void sync() const {
    if (size_ > warp_width()) {
      sync_block();
    } else {
      sync_warp();
    }
  }

  static SHOAL_DEVICE void sync_warp() { sync_lanes(~LaneMask{0}); }

  /// The team's lanes in the caller's warp if `narrow`, else all of them.
  [[nodiscard]] SHOAL_DEVICE LockstepTeam within_warp(bool narrow = true) const {
    if (!narrow) return *this;
    return {rank_ & (warp_width() - 1), smaller(size_, warp_width()), exchange_};
  }

  /// Whether a condition holds on any lane of the warp.
  static SHOAL_DEVICE bool any_team(bool condition) { return ballot(condition) != 0; }

  /// A butterfly reduction over the team's lanes in this warp whose ranks are equal modulo `from`,
  /// a power of two. Each of them gets the result. A value is a number, or has a `map` over its
  /// numbers.
  template <class V, class Combine>
  [[nodiscard]] SHOAL_DEVICE V reduce_in_warp(V value, int from, Combine combine) const {
    SHOAL_UNROLL(1)
    for (int distance = smaller(size_, warp_width()) / 2; distance >= from; distance >>= 1) {
      const auto partner = [&](auto part) { return shuffle_xor(~LaneMask{0}, part, distance); };
      if constexpr (std::is_arithmetic_v<V>) {
        value = combine(value, partner(value));
      } else {
        value = combine(value, value.map(partner));
      }
    }
    return value;
  }

  template <class V, class Combine>
  [[nodiscard]] SHOAL_DEVICE V reduce(V value, Combine combine) const {
    return reduce_over_warps(reduce_in_warp(value, 1, combine), combine);
  }

  /// The largest value of the caller's whole warp, which recent GPUs find in one instruction.
  static SHOAL_DEVICE unsigned warp_max(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0U, value);
#else
    return team_max(WarpTeam(), value);
#endif
  }

  /// The rest of `reduce`, once each warp's lanes hold the same value. Every lane gets the result.
  /// A team of several warps syncs.
  template <class V, class Combine>
  [[nodiscard]] SHOAL_DEVICE V reduce_over_warps(V value, Combine combine) const {
    static_assert(sizeof(V) <= lockstep_exchange_bytes);
    if (size_ <= warp_width()) return value;
    auto* parts = reinterpret_cast<V*>(exchange_);
    const auto width = static_cast<unsigned>(warp_width());
    if (rank_ % width == 0) parts[rank_ / width] = value;
    sync_block();
    value = parts[0];
    SHOAL_UNROLL(1)
    for (unsigned part = 1; part < size_ / width; ++part) value = combine(value, parts[part]);
    sync_block();
    return value;
  }

 private:
  int rank_;
  int size_;
  std::byte* exchange_;
};

}  // namespace shoal::gpu
