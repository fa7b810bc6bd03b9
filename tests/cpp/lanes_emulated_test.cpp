// The emulated lanes must show the faults that they are there to catch.
#include <gtest/gtest.h>

#define SHOAL_TARGET_EMULATED
#include "platform/gpu/teams.hpp"
#include "shoal/error.hpp"

namespace shoal::gpu {
namespace {

constexpr int lanes = 128;

/// How many lanes fail to see what their neighbour wrote.
Queue on(int device) { return {{Platform::cuda, device}}; }

int stale_reads(int device, bool with_barrier) {
  int stale = 0;
  const auto body = [&] {
    auto* slots = reinterpret_cast<int*>(shared_memory());
    slots[thread_index()] = 1;
    if (with_barrier) sync_block();
    stale += static_cast<int>(slots[thread_index() ^ 1] != 1);
  };
  launch_grid(body, {1, lanes, lanes * sizeof(int)}, on(device));
  return stale;
}

TEST(EmulatedLanes, ShowAMissingBarrier) {
  for (const int device : {narrow_device, wide_device}) {
    EXPECT_EQ(stale_reads(device, true), 0);
    EXPECT_EQ(stale_reads(device, false), lanes / 2);
  }
}

TEST(EmulatedLanes, ShowABarrierThatOneLaneSkips) {
  const auto body = [] {
    if (thread_index() != 5) sync_block();
  };
  EXPECT_THROW(launch_grid(body, {1, lanes, 0}, on(narrow_device)), Error);
}

TEST(EmulatedLanes, ReduceOverGroupsWarpsAndBlocksOfEitherWidth) {
  for (const int width : {32, 64}) {
    const auto body = [&] {
      const BlockTeam block(shared_memory());
      EXPECT_EQ(team_sum(block, 1), lanes);
      EXPECT_EQ(team_sum(BlockTeam::warp(), 1), width);
      EXPECT_EQ(team_max(GroupTeam(8), thread_index()), thread_index() | 7);
      EXPECT_EQ(GroupTeam(8).exchange(thread_index(), ~thread_index() & 7), thread_index() | 7);
    };
    launch_grid(body, {2, lanes, block_exchange_bytes},
                on(width == 32 ? narrow_device : wide_device));
  }
}

}  // namespace
}  // namespace shoal::gpu
