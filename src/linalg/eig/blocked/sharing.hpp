// Distributes a matrix's updates among its thread blocks, without a cooperative launch.
//
// The first block to arrive leads. It waits only for parts that a running block has taken, and
// takes the others itself, so it finishes whether or not another block ever starts. A part's
// results do not depend on who does it.
#pragma once

#include "linalg/eig/blocked/jobs.hpp"

namespace shoal::eig {

/// Gives every lane what the first one's `body()` returns. Syncs before and after.
template <concepts::Team Team, class Body>
SHOAL_DEVICE auto by_first_lane(const Team& team, const Body& body) {
  team.sync();
  decltype(body()) result{};
  if (team.rank() == 0) result = body();
  if constexpr (Team::kind == TeamKind::block) result = team.broadcast(result);
  team.sync();
  return result;
}

/// The parts [first, end) of an update.
struct PartRange {
  Update update;
  int first;
  int end;

  [[nodiscard]] SHOAL_INLINE bool empty() const { return first == end; }
};

/// One thread block's access to the work queue. Only its lane 0 calls these.
class Sharing {
 public:
  SHOAL_DEVICE explicit Sharing(WorkQueue& work_queue) : queue_(work_queue) {}

  [[nodiscard]] SHOAL_DEVICE bool arrives_first() const { return increase(queue_.arrived, 1) == 0; }

  /// For the leader, once all earlier parts are done: posts the parts from 1 on. It keeps part 0.
  SHOAL_DEVICE void post(const Update& update, int parts) const {
    queue_.update = update;
    queue_.first_part = current(queue_.posted) - 1;
    fence();
    increase(queue_.posted, parts - 1);
  }

  /// For the leader: a part that no block has taken, or else none once all are done.
  [[nodiscard]] SHOAL_DEVICE PartRange take_or_wait() const {
    const Counter posted = current(queue_.posted);
    for (Counter ticket = current(queue_.taken); ticket < posted; ticket = current(queue_.taken)) {
      if (claim(queue_.taken, ticket)) return part_of(ticket);
    }
    while (current(queue_.done) < posted) rest();
    fence();
    return {};
  }

  /// For the other blocks: waits for the next part. Returns none once the leader has finished.
  [[nodiscard]] SHOAL_DEVICE PartRange wait_for_part() const {
    const Counter ticket = increase(queue_.taken, 1);
    Counter posted = 0;
    while ((posted = current(queue_.posted)) <= ticket) rest();
    fence();
    return posted >= closed ? PartRange{} : part_of(ticket);
  }

  SHOAL_DEVICE void report_part() const {
    fence();
    increase(queue_.done, 1);
  }

  SHOAL_DEVICE void close() const { increase(queue_.posted, closed); }

 private:
  static constexpr Counter closed = Counter{1} << 62;

  [[nodiscard]] SHOAL_DEVICE PartRange part_of(Counter ticket) const {
    const int part = static_cast<int>(ticket - queue_.first_part);
    return {queue_.update, part, part + 1};
  }

  WorkQueue& queue_;
};

}  // namespace shoal::eig
