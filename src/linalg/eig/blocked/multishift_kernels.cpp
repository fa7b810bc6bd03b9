#include "linalg/blocked/kernel.hpp"
#include "linalg/eig/blocked/multishift.hpp"
#include "linalg/eig/blocked/updates.hpp"

namespace shoal::eig {

// The leading thread block and the others share one loop, so that the update's code is compiled
// once. In each round a block gets some parts of an update, and applies them.
template <class T, concepts::Team Team>
SHOAL_DEVICE void Iterate::run(const Team& team, std::int64_t item, int /*part*/,
                               std::byte* on_chip) const {
  State& own = state(item);
  const Sharing sharing(own.work_queue);
  const bool leads = !shared || by_first_lane(team, [&] { return sharing.arrives_first(); });
  Multishift<Team, T> iteration(team, *this, item, on_chip);
  const bool needed = leads && own.pending && own.info == info_ok;

  Update waiting{};      // made, but not yet posted
  bool is_open = false;  // whether posted parts may be left
  SHOAL_UNROLL(1)
  while (needed || !leads) {
    const bool has_waiting = waiting.end > waiting.begin;
    const bool takes = !leads || (is_open && (has_waiting || !iteration.is_sweeping()));
    PartRange range{};
    if (takes) {
      range = by_first_lane(
          team, [&] { return leads ? sharing.take_or_wait() : sharing.wait_for_part(); });
      if (range.empty() && !leads) return;
      is_open = !range.empty();
    } else if (has_waiting) {
      const int parts = parts_of(waiting, *this);
      is_open = shared && parts > 1;
      if (is_open && team.rank() == 0) sharing.post(waiting, parts);
      range = {waiting, 0, is_open ? 1 : parts};
      waiting = {};
    } else if (iteration.finished()) {
      break;
    } else {
      team.sync();
      waiting = iteration.next();
    }
    if (!range.empty())
      Updater<Team, T>(team, *this, item, on_chip, range.update).apply(range.first, range.end);
    team.sync();
    if (takes && !range.empty() && team.rank() == 0) sharing.report_part();
  }
  if (team.rank() != 0) return;
  if (iteration.failed()) own.info = info_no_convergence;
  if (shared) sharing.close();
}

}  // namespace shoal::eig

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eig::Iterate>);
