// Shares a matrix's updates out among its blocks, without a cooperative launch.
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
struct Share {
  Update update;
  int first;
  int end;

  [[nodiscard]] SHOAL_INLINE bool empty() const { return first == end; }
};

/// One block's use of the board. Each call is for its first lane.
class Sharing {
 public:
  SHOAL_DEVICE explicit Sharing(Board& board) : board_(board) {}

  [[nodiscard]] SHOAL_DEVICE bool arrives_first() const { return increase(board_.arrived, 1) == 0; }

  /// For the leader, when all before is done. It keeps part 0 for itself.
  SHOAL_DEVICE void post(const Update& update, int parts) const {
    board_.update = update;
    board_.first_part = current(board_.posted) - 1;
    fence();
    increase(board_.posted, parts - 1);
  }

  /// For the leader: a part that no block has taken, or else none once all are done.
  [[nodiscard]] SHOAL_DEVICE Share take_or_wait() const {
    const Counter posted = current(board_.posted);
    for (Counter ticket = current(board_.taken); ticket < posted; ticket = current(board_.taken)) {
      if (claim(board_.taken, ticket)) return share_of(ticket);
    }
    while (current(board_.done) < posted) rest();
    fence();
    return {};
  }

  /// For a helper: the next part, whenever that comes, or none if the leader has finished.
  [[nodiscard]] SHOAL_DEVICE Share wait_for_part() const {
    const Counter ticket = increase(board_.taken, 1);
    Counter posted = 0;
    while ((posted = current(board_.posted)) <= ticket) rest();
    fence();
    return posted >= closed ? Share{} : share_of(ticket);
  }

  SHOAL_DEVICE void report_part() const {
    fence();
    increase(board_.done, 1);
  }

  SHOAL_DEVICE void close() const { increase(board_.posted, closed); }

 private:
  static constexpr Counter closed = Counter{1} << 62;

  [[nodiscard]] SHOAL_DEVICE Share share_of(Counter ticket) const {
    const int part = static_cast<int>(ticket - board_.first_part);
    return {board_.update, part, part + 1};
  }

  Board& board_;
};

}  // namespace shoal::eig
