// Distributes a batch over the thread pool, one thread for each matrix. See platform/kernel.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/cpu/limits.hpp"
#include "platform/cpu/thread_pool.hpp"
#include "platform/queue.hpp"
#include "platform/team.hpp"
#include "platform/team_shape.hpp"
#include "shoal/threads.hpp"

namespace shoal::cpu {

template <TeamKind... Kinds, class Kernel>
void for_each_team(const Kernel& kernel, std::int64_t count, const TeamShape& shape,
                   Queue /*queue*/) {
  // A chunk of matrices that fills this much memory takes long enough to be worth waking a thread.
  constexpr int chunk_bytes = 8192;
  const std::int64_t grain = larger(1, chunk_bytes / larger(64, shape.on_chip_stride));
  parallel_for(count, grain, cpu_threads(), [&](int, std::int64_t begin, std::int64_t end) {
    alignas(64) std::byte on_chip[on_chip_bytes];
    for (std::int64_t item = begin; item < end; ++item) kernel(LaneTeam{}, item, on_chip);
  });
}

template <TeamKind... Kinds, class Kernel>
void for_each_crew(const Kernel& kernel, std::int64_t count, const TeamShape& shape, Queue queue) {
  const auto alone = [&](LaneTeam team, std::int64_t item, std::byte* on_chip) {
    kernel(team, Crew<LaneTeam>{team, item, 1, 1, 0, on_chip});
  };
  for_each_team(alone, count, shape, queue);
}

template <class Kernel>
void for_each_in_lockstep(const Kernel& kernel, std::int64_t count, const TeamShape& shape,
                          Queue queue) {
  for_each_crew(kernel, count, shape, queue);
}

}  // namespace shoal::cpu
