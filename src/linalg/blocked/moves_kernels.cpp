#include "linalg/blocked/kernel.hpp"
#include "linalg/blocked/moves_job.hpp"
#include "linalg/blocked/squares.hpp"
#include "team/swaps.hpp"

namespace shoal::blocked {

template <class T, concepts::Team Team>
SHOAL_DEVICE void Copy::run(const Team& team, std::int64_t item, int part,
                            std::byte* on_chip) const {
  const Square<T, Team> square(team, part, on_chip, to.rows, to.cols);
  const auto source = from.reader<T>(item);
  square.load(from.by_rows(), [&](int i, int j) { return kept_entry<T>(source, keep, i, j); });
  square.store(to.by_rows(), [&](int i, int j, T value) {
    to.view<T>(item)(i, j) = value;
    if (weights.rows > 0) weighted.view<T>(item)(i, j) = value * weights.reader<T>(item)(j, 0);
  });
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void RowSwaps::run(const Team& team, std::int64_t item, int part,
                                std::byte* on_chip) const {
  constexpr int width = strip_bytes / sizeof(T);
  constexpr int slots = 2 * group;
  T* const held = reinterpret_cast<T*>(on_chip);
  int* const partners = reinterpret_cast<int*>(held + std::ptrdiff_t{slots} * (width + 1));
  int* const origins = partners + group;
  const StridedView<T> matrix = a.view<T>(item);
  const int strip = smaller(a.cols - skipped - part * width, +width);
  const bool by_rows = a.by_rows();

  const int groups = (pivots.rows + group - 1) / group;
  for_steps(team, 0, groups, [&](int done) {
    const int first = (undo ? groups - 1 - done : done) * group;
    const int count = smaller(pivots.rows - first, +group);
    for_lanes(team, 0, count, [&](int k) {
      const int pivot =
          renumbered(pivots.view<std::int32_t>(item)(first + k, 0), from_one ? -1 : 0);
      partners[k] = (pivot >= 0 && pivot < a.rows ? pivot : first + k) - first;
      if (part == 0 && record.rows > 0) {
        record.view<std::int32_t>(item)(first + k, 0) = pivot + skip_from;
      }
    });
    team.sync();
    // A slot is a row of the group or its pivot row. A row in two slots gets the same move twice.
    const auto row_of = [&](int slot) { return slot < count ? slot : partners[slot - count]; };
    for_lanes(team, 0, 2 * count, [&](int slot) {
      origins[slot] =
          place_before_swaps<Team>(row_of(slot), count, [&](int k) { return partners[k]; });
    });
    team.sync();
    const auto move = [&](bool to_chip) {
      const auto places = [&](int index) {
        const int slot = by_rows ? index / width : index % (2 * count);
        const int j = by_rows ? index % width : index / (2 * count);
        const int col = part * width + j + (part * width + j < skip_from ? 0 : skipped);
        const int row = first + (to_chip != undo ? origins[slot] : row_of(slot));
        const bool moves = j < strip && origins[slot] != row_of(slot);
        return Pair<T*>{moves ? &matrix(row, col) : nullptr, held + (slot * (width + 1) + j)};
      };
      pipelined<Team>(
          team.rank(), 2 * count * (by_rows ? width : strip), team.size(),
          [&](int index) {
            const auto [far, near] = places(index);
            if (far == nullptr) return Pair<T*, T>{nullptr, T{0}};
            return to_chip ? Pair<T*, T>{near, *far} : Pair<T*, T>{far, *near};
          },
          [](int, const Pair<T*, T>& entry) {
            if (entry.first != nullptr) *entry.first = entry.second;
          });
      team.sync();
    };
    move(true);
    move(false);
  });
}

}  // namespace shoal::blocked

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::Copy>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::RowSwaps>);
