#include "linalg/blocked/kernel.hpp"
#include "linalg/qr/column_norms.hpp"
#include "linalg/reduction/panel_kernel.hpp"
#include "platform/signals.hpp"

namespace shoal::qr {

using reduction::columns_of;
using reduction::PanelJob;
using reduction::Place;
using reduction::Side;
using reduction::Step;

template <class T, concepts::Team Team>
SHOAL_DEVICE void PinColumns::run(const Team& team, std::int64_t item, int part,
                                  std::byte* /*on_chip*/) const {
  const auto matrix = columns_of<T>(a, item);
  const auto origins = order.view<std::int32_t>(item);
  const int end = smaller((part + 1) * lanes, a.rows + 1);
  if (end > a.rows) for_lanes(team, 0, a.cols, [&](int j) { origins(j, 0) = j; });
  team.sync();
  for_lanes(team, part * lanes, end, [&](int i) {
    int count = 0;
    for_steps(team, 0, flags.rows, [&](int j) {
      if (flags.view<std::int32_t>(item)(j, 0) == 0) return;
      if (i < a.rows) {
        swap_values(matrix(i, count), matrix(i, j));
      } else {
        swap_values(origins(count, 0), origins(j, 0));
      }
      ++count;
    });
    if (i < a.rows) return;
    *entries_of<std::int32_t>(pinned, item) = count;
    entries_of<std::int32_t>(changes, item)[1] = 0;
  });
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void MeasureColumns::run(const Team& team, std::int64_t item, int part,
                                      std::byte* /*on_chip*/) const {
  ColumnNorms<T>::of(*this, item).measure(team, 0, part);
}

/// Swaps the column of largest norm to the front, and makes x of it.
template <class T, concepts::Team Team>
SHOAL_DEVICE void choose_pivot(const Team& team, const PanelJob& job, const Pivoting& pivoting,
                               const Step& step, const Place& place) {
  const int j = step.line;
  const bool is_pinned = j < *entries_of<std::int32_t>(pivoting.pinned, place.item);
  const int longest = ColumnNorms<T>::of(pivoting, place.item).longest(team, j);
  const int chosen = is_pinned ? j : longest;

  const auto a = columns_of<T>(pivoting.a, place.item);
  reduction::NextLine<T, Team> line(job, step, place);
  reduction::Completion<T, Team>(team, job, step, place, Side::left, 0, false)
      .run(
          chosen, j, [&](int i) { return Pair<T>{a(i, chosen), a(i, j)}; },
          [&](int i, const Pair<T>& old, T change) {
            a(i, chosen) = old.second;
            line.set(i, old.first + change);
          });
  line.post_square(team);
  if (place.part == 0 && team.rank() == 0)
    *entries_of<std::int32_t>(pivoting.changes, place.item) = chosen;
}

/// The rest of the swap, which other blocks no longer read, and then the pass.
template <class T, concepts::Team Team>
SHOAL_DEVICE void pass_after_pivot(const Team& team, const PanelJob& job, const Pivoting& pivoting,
                                   const Step& step, const Place& place) {
  const int j = step.line;
  const std::int32_t* const changes = entries_of<std::int32_t>(pivoting.changes, place.item);
  const int chosen = changes[0];
  const bool is_stale = step.pairs == 0 || changes[1] == j;
  if (place.part == job.parts - 1) {
    const auto right = columns_of<T>(job.half(Side::right).factor, place.item);
    const auto origins = pivoting.order.view<std::int32_t>(place.item);
    for_lanes(team, 0, step.pairs, [&](int k) { right(chosen, k) = right(j, k); });
    if (team.rank() == team.size() - 1) swap_values(origins(j, 0), origins(chosen, 0));
  }
  reduction::Pass<T, Team>(team, job, step, place, {is_stale, chosen}).run(step.pairs % 2 == 1);
}

/// Completes a row of R, and downdates the column norms by it.
template <class T, concepts::Team Team>
SHOAL_DEVICE void downdate_norms(const Team& team, const PanelJob& job, const Pivoting& pivoting,
                                 const Step& step, const Place& place) {
  const int j = step.line;
  auto* const changes = entries_of<std::int32_t>(pivoting.changes, place.item);
  const int chosen = changes[0];
  const auto norms = ColumnNorms<T>::of(pivoting, place.item);
  const reduction::LineView<T> row(job.half(Side::right).a, place.item, j);
  const reduction::Completion<T, Team> rows(team, job, step, place, Side::right, j + 1, true);
  bool cancels = false;
  rows.run(
      j, 0, [&](int k) { return row.get(k); },
      [&](int k, T old, T change) {
        row.set(k, old + change);
        cancels = norms.downdate(k, k == chosen ? j : k, old + change) || cancels;
      });
  if (j + 1 == norms.rows || !team_any(team, cancels)) return;
  team.sync();
  if (team.rank() == 0) publish(changes[1], j + 1);
  const auto warp = nearby(team);
  SHOAL_UNROLL(1)
  for (int k = rows.begin() + team.rank() / warp.size(); k < rows.end();
       k += team.size() / warp.size()) {
    if (!norms.has_cancelled(k)) continue;
    norms.update_and_measure(warp, columns_of<T>(job.half(Side::left).factor, place.item),
                             columns_of<T>(job.half(Side::right).factor, place.item),
                             step.pairs + 1, j + 1, k);
  }
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void run_phase(const Team& team, const reduction::PanelLaunch<PivotedPhases>& launch,
                            const Place& place, int phase) {
  const Step step = launch.job.step(phase / 3);
  place.catch_up(launch.job);
  if (phase % 3 == 0) {
    choose_pivot<T>(team, launch.job, launch.phases, step, place);
  } else if (phase % 3 == 1) {
    pass_after_pivot<T>(team, launch.job, launch.phases, step, place);
  } else {
    downdate_norms<T>(team, launch.job, launch.phases, step, place);
  }
}

}  // namespace shoal::qr

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::PinColumns>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::MeasureColumns>);
SHOAL_LAUNCH_BY_DTYPE(reduction::PanelLaunch<qr::PivotedPhases>);
