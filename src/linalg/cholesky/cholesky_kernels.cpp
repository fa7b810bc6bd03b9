// Left-looking Cholesky (potrf), a tile of columns at a time. The lines are rows.
#include "linalg/cholesky/corner.hpp"
#include "linalg/cholesky/failure.hpp"
#include "linalg/cholesky/task.hpp"
#include "linalg/direct/kernel.hpp"

namespace shoal::cholesky {
namespace {

/// Returns the 1-based pivot that failed, or 0. The caller syncs before and after.
template <class Team, class View>
SHOAL_DEVICE int factor_in_place(const Team& team, const View& a, int n) {
  using Tile = typename View::Tile;
  constexpr int width = View::width;
  int failed = n;
  for_steps(team, 0, View::tiles_in(n), [&](int t) {
    const int first = t * width;
    const direct::Band band(a, first, n);
    if (t > 0) {
      direct::for_lines(team, first, n, t, [&](const auto& share) {
        Tile* const own = a[share.line];
        Tile rest = Tile::zero();
        if (share.leads()) rest = own[t];
        rest = share.sum(add_products<true, true>(share, band, own, 0, t, rest));
        if (share.leads()) own[t] = rest;
      });
      team.sync();
    }
    typename View::Square l{};
    // Of a block, the first warp and those that have rows.
    if (team.rank() - within_warp(team).rank() < larger(n - first - width, 1)) {
      const Corner corner(band.get(t));
      if (corner.failed < width) failed = smaller(failed, first + corner.failed);
      for_lanes(team, first + width, n, [&](int i) { a[i][t] = corner.divided(a[i][t]); });
      l = corner.l;
    }
    team.sync();
    if (team.rank() == 0) band.set(t, l);
  });
  if (team.size() > within_warp(team).size()) failed = -team_max(team, -failed);
  return failed < n ? failed + 1 : 0;
}

}  // namespace

template <class Frame>
SHOAL_DEVICE void Task::run(const Frame& frame) const {
  const int n = frame.lines();
  const auto l = frame.matrix();
  frame.load(a, n, direct::Part::to_diagonal);
  frame.finish_loading();
  const int info = factor_in_place(frame.team(), l, n);
  frame.sync_crew();
  if (info != 0 && frame.has_item()) {
    const InputView<typename Frame::T> given(a, frame.item());
    for_lanes(frame.team(), 0, n, [&](int i) { leave_failed_row(l, given, n, info, partial, i); });
  }
  frame.report(info);
  frame.sync_crew();
  frame.store(factor, n, n);
}

}  // namespace shoal::cholesky

template void shoal::direct::launch<shoal::this_target, shoal::cholesky::Task, shoal::ThisScalar>(
    const Job&, const cholesky::Task&, std::int64_t, const TeamShape&, Queue);
