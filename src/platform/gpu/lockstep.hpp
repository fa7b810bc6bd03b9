// Teams of any size behind one type. See platform/lockstep.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "platform/gpu/for_each_team.hpp"
#include "platform/lockstep_shape.hpp"

namespace shoal::gpu {

/// A power of two of a warp's lanes, or a whole block. All the teams of a warp make the same calls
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

  /// Whether a condition, on which each team's lanes agree, holds for any team of the warp.
  static SHOAL_DEVICE bool any_team(bool condition) { return ballot(condition) != 0; }

  /// Combines the values of a warp's lanes whose ranks agree below the bit `from`. A value is a
  /// number, or has a `map` over its numbers.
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

  /// The rest of `reduce`, once each warp's lanes agree.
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

template <class Kernel>
struct LockstepGrid : Deal<Kernel> {
  SHOAL_DEVICE void operator()() const {
    const int lanes = Kernel::single_lane ? 1 : this->shape.lanes;
    const bool is_block = lanes > warp_width();
    const int rank = is_block ? thread_index() : thread_index() & (warp_width() - 1);
    const int shift = is_block ? 16 : highest_bit(lanes);
    const int before = (thread_index() - rank) >> shift;
    const std::int64_t item = this->item_of(before);
    if (item >= this->count) return;
    std::byte* const on_chip = shared_memory() + this->memory_of(before);
    const Crew crew = this->crew_of(LockstepTeam(rank, larger(lanes, warp_width()), on_chip), item,
                                    is_block ? 1 : warp_width() >> shift, rank >> shift,
                                    on_chip + exchange_bytes(lanes, warp_width()));
    if constexpr (Kernel::single_lane) {
      this->kernel(LaneTeam{}, crew);
    } else {
      this->kernel(LockstepTeam(rank & ((1 << shift) - 1), lanes, on_chip), crew);
    }
  }
};

template <class Kernel>
void for_each_in_lockstep(const Kernel& kernel, std::int64_t count, const TeamShape& shape,
                          Queue queue) {
  launch_in_parts<TeamKind::group, LockstepGrid<Kernel>>(kernel, count, shape, queue);
}

/// Starts to copy 4, 8 or 16 bytes from device memory to the chip, with no register to wait in.
/// Unless they are `wanted`, it reads nothing and writes zeros.
template <class V>
SHOAL_DEVICE void start_copy(V* on_chip, const V* from, bool wanted) {
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(on_chip));
  const unsigned bytes = wanted ? sizeof(V) : 0;
  if constexpr (sizeof(V) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from),
                 "n"(sizeof(V)), "r"(bytes));
  }
#else
  *on_chip = wanted ? *from : V{};
#endif
}

/// Waits for the caller's own copies.
SHOAL_DEVICE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace shoal::gpu
