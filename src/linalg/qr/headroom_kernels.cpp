#include "linalg/blocked/kernel.hpp"
#include "linalg/qr/headroom.hpp"
#include "team/scaling.hpp"

namespace shoal::qr {

template <class T, concepts::Team Team>
SHOAL_DEVICE void Headroom::run(const Team& team, std::int64_t item, int part,
                                std::byte* /*on_chip*/) const {
  const StridedView<T> entries = a.view<T>(item);
  const auto seen = flags.view<std::int32_t>(item);
  // The parts divide the longer side, and the accesses are coalesced.
  const auto for_own_entries = [&](const auto& use) {
    const bool by_rows = a.by_rows();
    const int lines = by_rows ? a.rows : a.cols;
    const int length = by_rows ? a.cols : a.rows;
    const bool cuts_lines = length > lines;
    const int stretch = (larger(lines, length) - 1) / parts + 1;
    const int begin = part * stretch;
    const int count = smaller(stretch, larger(lines, length) - begin);
    const int run = cuts_lines ? count : length;
    const auto lanes = nearby(team);
    const int end = cuts_lines ? lines : begin + count;
    const int offset = cuts_lines ? begin : 0;
    SHOAL_UNROLL(1)
    for (int line = (cuts_lines ? 0 : begin) + team.rank() / lanes.size(); line < end;
         line += team.size() / lanes.size()) {
      const auto row = [&](int k) { return by_rows ? line : offset + k; };
      const auto col = [&](int k) { return by_rows ? offset + k : line; };
      pipelined<Team, deep_depth<Team>>(
          lanes.rank(), run, lanes.size(), [&](int k) { return entries(row(k), col(k)); },
          [&](int k, T entry) { use(row(k), col(k), entry); });
    }
  };

  bool huge = false;
  if (step == Step::check) {
    Range<T> range;
    for_own_entries([&](int, int, T entry) { range.add(entry); });
    huge = team_any(team, range.needs_headroom());
    if (team.rank() == 0) seen(part, 0) = huge ? 1 : 0;
    return;
  }
  for_lanes(team, 0, checks, [&](int k) { huge |= seen(k, 0) != 0; });
  if (!team_any(team, huge)) return;
  const auto factor =
      power_of_two<Real<T>>(step == Step::scale ? -headroom_exponent : headroom_exponent);
  for_own_entries([&](int i, int j, T entry) {
    if (step != Step::restore_triangle || i <= j) entries(i, j) = entry * factor;
  });
}

}  // namespace shoal::qr

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::Headroom>);
