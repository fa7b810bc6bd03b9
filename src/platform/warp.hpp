// For kernels whose team is one whole warp, which on a CPU is one thread.
#pragma once

#include <cstdint>

#include "platform/team.hpp"

#ifndef SHOAL_TARGET_CPU
#include "platform/gpu/teams.hpp"
#endif

namespace shoal {

#ifdef SHOAL_TARGET_CPU
namespace cpu {

/// With the calls of gpu::WarpTeam.
struct WarpTeam : LaneTeam {
  static unsigned votes(bool condition) { return condition ? 1 : 0; }

  template <class V>
  static V exchange(V value, int /*distance*/) {
    return value;
  }
};

}  // namespace cpu

using Warp = cpu::WarpTeam;
#else
using Warp = gpu::WarpTeam;
#endif

/// Whether any lane of the warp has the `condition`. The compiler sees that a branch on this keeps
/// the warp together, and then spares later shuffles a test for divergence.
SHOAL_DEVICE bool any_in_warp(bool condition) { return Warp::votes(condition) != 0; }

/// The number of lanes in a ballot.
template <class Mask>
SHOAL_DEVICE int count_votes(Mask votes) {
#ifdef __CUDA_ARCH__
  return __popc(votes);
#else
  return __builtin_popcountll(votes);
#endif
}

/// The lowest lane in a ballot that is not empty.
template <class Mask>
SHOAL_DEVICE int first_vote(Mask votes) {
  return count_votes((votes & (~votes + 1)) - 1);
}

/// The number of lanes in a ballot that are below `lane`.
template <class Mask>
SHOAL_DEVICE int votes_before(Mask votes, int lane) {
  return count_votes(votes & ((Mask{1} << lane) - 1));
}

}  // namespace shoal
