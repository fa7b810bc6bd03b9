// Teams of several lanes. platform/team.hpp says what each call promises.
#pragma once

#include <cstddef>

#include "platform/team.hpp"

#ifdef SHOAL_TARGET_EMULATED
#include "platform/emulated/lanes.hpp"
#else
#include "platform/gpu/lanes.hpp"
#include "platform/team_shape.hpp"
#endif

namespace shoal::gpu {

/// 2^k consecutive lanes of one warp.
class GroupTeam {
 public:
  static constexpr TeamKind kind = TeamKind::group;

  SHOAL_DEVICE explicit GroupTeam(int lanes)
      : GroupTeam(lanes, (~LaneMask{0} >> (widest_warp - lanes))
                             << (thread_index() & (warp_width() - 1) & ~(lanes - 1))) {}

  /// The caller's part of its warp, where all the parts make the same calls together: a constant
  /// mask spares the hardware a test for divergence.
  static SHOAL_DEVICE GroupTeam in_lockstep(int lanes) { return {lanes, ~LaneMask{0}}; }

  [[nodiscard]] SHOAL_DEVICE int rank() const { return rank_; }
  [[nodiscard]] SHOAL_DEVICE int size() const { return size_; }
  SHOAL_DEVICE void sync() const { sync_lanes(mask_); }

  /// An xor shuffle: the value of the lane whose rank is `rank() ^ distance`.
  template <class V>
  [[nodiscard]] SHOAL_DEVICE V exchange(V value, int distance) const {
    return shuffle_xor(mask_, value, distance);
  }

  template <class V, class Combine>
  [[nodiscard]] SHOAL_DEVICE V reduce(V value, Combine combine) const {
    SHOAL_UNROLL(6)
    for (int distance = 1; distance < widest_warp; distance *= 2) {
      if (distance >= size_) break;
      value = combine(value, exchange(value, distance));
    }
    return value;
  }

 private:
  static constexpr int widest_warp = 8 * sizeof(LaneMask);

  SHOAL_DEVICE GroupTeam(int lanes, LaneMask mask)
      : rank_(thread_index() & (lanes - 1)), size_(lanes), mask_(mask) {}

  int rank_;
  int size_;
  LaneMask mask_;
};

/// A whole warp.
class WarpTeam : public GroupTeam {
 public:
  SHOAL_DEVICE WarpTeam() : GroupTeam(in_lockstep(warp_width())) {}

  /// A ballot: a bit for each lane whose condition holds.
  static SHOAL_DEVICE LaneMask votes(bool condition) { return ballot(condition); }
};

/// A whole thread block. Serial steps are best left to its first warp, while the others do
/// something else.
class BlockTeam {
 public:
  static constexpr TeamKind kind = TeamKind::block;

  SHOAL_DEVICE explicit BlockTeam(std::byte* exchange) : exchange_(exchange) {}

  static SHOAL_DEVICE int rank() { return thread_index(); }
  static SHOAL_DEVICE int size() { return block_size(); }
  static SHOAL_DEVICE void sync() { sync_block(); }

  /// The caller's warp.
  static SHOAL_DEVICE WarpTeam warp() { return {}; }

  /// The caller's group when the block is cut into groups that all make the same calls.
  static SHOAL_DEVICE GroupTeam split(int lanes) { return GroupTeam::in_lockstep(lanes); }

  template <class V, class Combine>
  [[nodiscard]] SHOAL_DEVICE V reduce(V value, Combine combine) const {
    value = warp().reduce(value, combine);
    const int warps = size() / warp_width();
    if (warps == 1) return value;
    auto* parts = reinterpret_cast<V*>(exchange_);
    if (warp().rank() == 0) parts[rank() / warp_width()] = value;
    sync();
    value = parts[0];
    SHOAL_UNROLL(1)
    for (int part = 1; part < warps; ++part) value = combine(value, parts[part]);
    sync();
    return value;
  }

  /// Gives every lane the value of lane 0, and syncs. The caller syncs again before the next
  /// `broadcast` or `reduce`, which use the same buffer.
  template <class V>
  [[nodiscard]] SHOAL_DEVICE V broadcast(const V& value) const {
    static_assert(sizeof(V) <= block_exchange_bytes);
    auto* slot = reinterpret_cast<V*>(exchange_);
    if (rank() == 0) *slot = value;
    sync();
    return *slot;
  }

 private:
  std::byte* exchange_;
};

}  // namespace shoal::gpu
