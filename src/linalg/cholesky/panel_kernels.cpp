// Right-looking Cholesky of a panel in registers, with look-ahead: while one group of lanes factors
// its tile of columns, the later groups apply the previous tile's update to theirs.
#include "linalg/blocked/kernel.hpp"
#include "linalg/cholesky/diagonal_block.hpp"
#include "linalg/cholesky/panel_job.hpp"

namespace shoal::cholesky {
namespace {

constexpr int side = FusedPanel::tile_width;

template <class T>
using Lines = direct::Lines<T, side, Memory::on_chip>;

/// Returns the 1-based pivot that failed, on the lanes that met it, or else more than `order`. The
/// caller syncs before.
template <concepts::Team Team, class T>
SHOAL_DEVICE int factor_panel(const Team& team, const Lines<T>& l, int order,
                              direct::Square<T, side>& next) {
  using Tile = direct::Tile<T, side>;
  const int column = team.rank() / FusedPanel::group;
  const int first = column * side;
  const auto row = [&](int h) { return team.rank() % FusedPanel::group + h * FusedPanel::group; };
  Tile own[FusedPanel::rows_per_lane];
  unrolled<FusedPanel::rows_per_lane>([&](int h) { own[h] = l[row(h)][column]; });

  const auto update_by = [&](int t) {
    Tile done[FusedPanel::rows_per_lane];
    unrolled<FusedPanel::rows_per_lane>([&](int h) { done[h] = l[row(h)][t]; });
    unrolled<side>([&](int u) {
      const Tile weights = l[first + u][t];
      unrolled<side>([&](int w) {
        unrolled<FusedPanel::rows_per_lane>(
            [&](int h) { own[h][u] = multiply_add(-conj(weights[w]), done[h][w], own[h][u]); });
      });
    });
  };

  int failed = order + 1;
  for_steps(team, 0, Lines<T>::tiles_in(order), [&](int t) {
    if (column == t) {
      if (t > 0) update_by(t - 1);
      unrolled<FusedPanel::rows_per_lane>([&](int h) {
        if (row(h) >= first && row(h) < first + side) next[row(h) - first] = own[h];
      });
    }
    team.sync();
    if (column == t) {
      const DiagonalBlock diagonal(next);
      if (diagonal.failed < side) failed = first + diagonal.failed + 1;
      unrolled<FusedPanel::rows_per_lane>([&](int h) {
        const Tile divided = diagonal.divided(own[h]);
        if (row(h) >= first + side) l[row(h)][t] = divided;
      });
      if (row(0) == 0) unrolled<side>([&](int u) { l[first + u][t] = diagonal.l[u]; });
    } else if (column > t && t > 0) {
      update_by(t - 1);
    }
    team.sync();
  });
  return failed;
}

}  // namespace

template <class T, concepts::Team Team>
SHOAL_DEVICE void FusedPanel::run(const Team& team, std::int64_t item, int part,
                                  std::byte* on_chip) const {
  const Lines<T> l{reinterpret_cast<T*>(on_chip), stride(sizeof(T), width)};
  const bool is_leaf = leaf_info != nullptr;
  const int origin = is_leaf ? part * width : 0;
  const int order = smaller(width, a.rows - origin);
  const int skipped = is_leaf ? 0 : part * (rows - width);
  const int end = is_leaf ? order : a.rows - skipped;
  const auto matrix = a.view<T>(item);
  const auto entry = [&](int i, int j) -> T& {
    return matrix(origin + (i < width ? i : i + skipped), origin + j);
  };

  // For coalescing, a lane loads and stores other entries than those that it factors.
  constexpr int count = rows_per_lane * side;
  const bool by_rows = a.by_rows();
  const int across = team.rank() / (by_rows ? width : group);
  const int along = team.rank() - across * (by_rows ? width : group);
  const auto row = [&](int k) {
    return by_rows ? across + k * (rows / count) : along + k / side * group;
  };
  const auto col = [&](int k) { return by_rows ? along : across * side + k % side; };

  T loaded[count];
  unrolled<count>([&](int k) {
    const Real<T> padding = row(k) == col(k) ? 1 : 0;
    loaded[k] = row(k) < end && col(k) <= row(k) ? entry(row(k), col(k)) : T{padding};
  });
  unrolled<count>([&](int k) { l(row(k), col(k)) = loaded[k]; });
  team.sync();
  const int failed =
      factor_panel(team, l, order, *reinterpret_cast<direct::Square<T, side>*>(l[rows]));
  unrolled<count>([&](int k) {
    if (row(k) < end && col(k) < order && (is_leaf || row(k) >= width)) {
      entry(row(k), col(k)) = l(row(k), col(k));
    }
  });
  if (!is_leaf) return;
  const int first = -team_max(team, -failed);
  if (team.rank() == 0) leaf_info[part * batch + item] = first > order ? info_ok : first;
}

}  // namespace shoal::cholesky

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<cholesky::FusedPanel>);
