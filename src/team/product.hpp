// The matrix product that any team can call, for real, complex and dual numbers. Its operands are
// functions of (i, j), so they may be anywhere, and scaled or conjugated as they are read.
#pragma once

#include "core/dual.hpp"
#include "platform/tensor_cores.hpp"
#include "team/loops.hpp"

namespace shoal {

/// A rectangle of a matrix's entries.
struct Region {
  int row;
  int col;
  int rows;
  int cols;
};

/// The entries that a lane sums at a time. For a block both are even, and a warp has 8 times the
/// rows and 4 times the columns.
template <int Rows, int Cols>
struct LaneTile {
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
};

template <class V, concepts::Team Team>
using UsualLaneTile =
    std::conditional_t<Team::kind == TeamKind::block, LaneTile<2, 4>,
                       LaneTile<(sizeof(V) <= 8 ? 4 : 2), (sizeof(V) <= 4 ? 4 : 2)>>;

/// A group that has a matrix of order N, and whose loops unroll. In a product a lane has one packet
/// of each of four columns, and its neighbours have the next packets.
template <concepts::Team Group, class V, int N>
struct FixedGroup : Group {
  using Loose = Group;
  using Tile = LaneTile<(sizeof(V) < 16 ? 16 / sizeof(V) : 1), 4>;
  static constexpr int lanes = N * N / (Tile::rows * Tile::cols);

  SHOAL_DEVICE FixedGroup() : Group(lanes) {}
  static SHOAL_DEVICE int size() { return lanes; }
};

/// N for a FixedGroup, else 0.
template <class Team>
inline constexpr int group_order = 0;
template <class Group, class V, int N>
inline constexpr int group_order<FixedGroup<Group, V, N>> = N;

/// The lanes of a FixedGroup, or of a RegisterTeam.
template <class Team>
inline constexpr int fixed_lanes = 1;
template <class Group, class V, int N>
inline constexpr int fixed_lanes<FixedGroup<Group, V, N>> = FixedGroup<Group, V, N>::lanes;

/// Where a lane's entries are: the first, the step between rows, that within a pair of columns, and
/// that between pairs.
struct LanePlaces {
  int row;
  int col;
  int row_step;
  int col_step;
  int pair_step;

  /// The layout of the tensor cores, for a warp whose patch starts at (row, col).
  static SHOAL_DEVICE LanePlaces in_warp(int lane, int row, int col) {
    return {row + (lane >> 2), col + 2 * (lane & 3), 8, 1, 8};
  }
};

/// What lies past a region's edge, where a lane stores nothing.
enum class Edges : std::uint8_t {
  hard,    ///< nothing that may be read, so a lane reads the operands' last line again
  padded,  ///< operands of any value
  none,    ///< no lane gets there
};

/// One lane's share of a product.
template <class V, class Shape, Edges Past = Edges::hard>
class LaneSums {
  using R = Real<ValueOf<V>>;
  static constexpr int rows = Shape::rows;
  static constexpr int cols = Shape::cols;

  static constexpr bool is_complex = is_complex_v<ValueOf<V>>;
  static constexpr int parts = parts_in<V>;

 public:
  /// The sums as the tensor cores hold them. An instruction's 16 rows are two of a real lane's
  /// rows, or the real and the imaginary parts of one: either way they are neighbours in registers.
  struct Fragments {
    double at[rows * parts / 2][cols / 2][4];

    SHOAL_DEVICE double (&of(int u, int v, int p))[4] {
      return at[is_complex ? u * parts / 2 + p / 2 : u / 2 * parts + p][v / 2];
    }
  };

  template <class Start>
  SHOAL_DEVICE LaneSums(const LanePlaces& places, const Region& region, const Start& start)
      : places_(places),
        last_row_(region.row + region.rows - 1),
        last_col_(region.col + region.cols - 1) {
    each([&](int u, int v) { sums_[u][v] = is_inside(u, v) ? start(row(u), col(v)) : V{0}; });
  }

  /// Adds a(i, k) b(k, j) for k below `depth`, with `Ahead` steps unrolled.
  template <int Ahead = 2, class A, class B>
  SHOAL_DEVICE void add_plainly(int depth, const A& a, const B& b) {
    SHOAL_UNROLL(Ahead)
    for (int k = 0; k < depth; ++k) {
      V left[rows];
      V right[cols];
      unrolled<rows>([&](int u) { left[u] = a(near_row(u), k); });
      unrolled<cols>([&](int v) { right[v] = b(k, near_col(col(v))); });
      each([&](int u, int v) { sums_[u][v] = multiply_add(left[u], right[v], sums_[u][v]); });
    }
  }

  /// Calls `body(fragments)`, which may add to them. Single precision is widened meanwhile.
  template <class Body>
  SHOAL_DEVICE void as_fragments(const Body& body) {
    Fragments wide;
    const auto each_part = [&](const auto& move) {
      each([&](int u, int v) {
        unrolled<parts>([&](int p) {
          move(part(sums_[u][v], p), wide.of(u, v, p)[(is_complex ? p : u) % 2 * 2 + v % 2]);
        });
      });
    };
    each_part([](R sum, double& widened) { widened = sum; });
    body(wide);
    each_part([](R& sum, double widened) { sum = static_cast<R>(widened); });
  }

  /// `add_plainly` by a whole warp whose places are `in_warp`, of which this is lane `lane`. With
  /// no steps `Ahead`, the code is short and slow.
  template <int Ahead = 2, class A, class B>
  SHOAL_DEVICE void add_on_tensor_cores(Fragments& wide, int lane, int depth, const A& a,
                                        const B& b) const {
    const int first_col = places_.col - 2 * (lane & 3) + (lane >> 2);
    const auto step = [&](int k, bool counts) {
      V left[rows];
      V right[cols / 2];
      unrolled<rows>([&](int u) { left[u] = a(near_row(u), k); });
      unrolled<cols / 2>([&](int v) { right[v] = b(k, near_col(first_col + 8 * v)); });
      if (!counts) unrolled<cols / 2>([&](int v) { right[v] = V{0}; });
      unrolled<parts * parts>([&](int both) {
        const int p = both / parts;
        const int q = both % parts;
        if ((p & q & tangent_part<V>) != 0 || (is_complex && p % 2 != 0)) return;
        unrolled<rows * cols / 2>([&](int cell) {
          const int u = cell / (cols / 2);
          const int v = cell % (cols / 2);
          if (!is_complex && u % 2 != 0) return;
          const double top = part(left[u], p);
          const double bottom = is_complex ? part(left[u], p + 1) : part(left[u + 1], p);
          const bool turns = is_complex && q % 2 != 0;
          gpu::multiply_fragments(turns ? gpu::negated(bottom) : top, turns ? top : bottom,
                                  part(right[v], q), wide.of(u, 2 * v, p + q));
        });
      });
    };
    int done = 0;
    if constexpr (Ahead > 0) {
      SHOAL_UNROLL(Ahead)
      for (; done + 4 <= depth; done += 4) step(done + (lane & 3), true);
    }
    SHOAL_UNROLL(1)
    for (; done < depth; done += 4)
      step(smaller(done + (lane & 3), depth - 1), done + (lane & 3) < depth);
  }

  template <class Store>
  SHOAL_DEVICE void end(const Store& store) const {
    each([&](int u, int v) {
      if (is_inside(u, v)) store(row(u), col(v), sums_[u][v]);
    });
  }

 private:
  template <class Body>
  static SHOAL_DEVICE void each(const Body& body) {
    unrolled<rows * cols>([&](int entry) { body(entry % rows, entry / rows); });
  }

  [[nodiscard]] SHOAL_DEVICE int row(int u) const { return places_.row + u * places_.row_step; }
  [[nodiscard]] SHOAL_DEVICE int col(int v) const {
    return places_.col + v % 2 * places_.col_step + v / 2 * places_.pair_step;
  }
  [[nodiscard]] SHOAL_DEVICE bool is_inside(int u, int v) const {
    return Past == Edges::none || (row(u) <= last_row_ && col(v) <= last_col_);
  }
  [[nodiscard]] SHOAL_DEVICE int near_row(int u) const {
    return Past == Edges::hard ? smaller(row(u), last_row_) : row(u);
  }
  [[nodiscard]] SHOAL_DEVICE int near_col(int j) const {
    return Past == Edges::hard ? smaller(j, last_col_) : j;
  }

  LanePlaces places_;
  int last_row_;
  int last_col_;
  V sums_[rows][cols];
};

/// Calls `store(i, j, sum)` for each entry of a region that is not empty. The sum is `start(i, j)`
/// and a(i, k) b(k, j) for each k below `depth`. A store may overwrite what `start` gave for its
/// entry, but no operand. A block uses its `tensor_cores` if it is told that they are fast. Does
/// not sync.
template <class V, class Shape, concepts::Team Team, class A, class B, class Start, class Store>
SHOAL_DEVICE void multiply_region(const Team& team, [[maybe_unused]] bool tensor_cores,
                                  const Region& region, int depth, const A& a, const B& b,
                                  const Start& start, const Store& store) {
  if constexpr (constexpr int n = fixed_order<Team>; n > 0) {
    unrolled<n * n>([&](int entry) {
      const int i = entry % n;
      const int j = entry / n;
      V sum = start(i, j);
      unrolled<n>([&](int k) { sum = multiply_add(V{a(i, k)}, V{b(k, j)}, sum); });
      store(i, j, sum);
    });
  } else if constexpr (constexpr int order = group_order<Team>; order > 0) {
    using Tile = typename Team::Tile;
    constexpr int down = order / Tile::rows;
    constexpr int across = order / Tile::cols;
    const int lane = team.rank() & (Team::lanes - 1);
    LaneSums<V, Tile, Edges::none> sums(
        {lane % down * Tile::rows, lane / down, 1, across, 2 * across}, region, start);
    sums.template add_plainly<order>(order, a, b);
    sums.end(store);
  } else {
    // A grid of lanes covers a patch of the region. A block has a grid for every 32 lanes.
    constexpr bool is_block = Team::kind == TeamKind::block;
    const int lanes = is_block ? 32 : team.size();
    const int lane = team.rank() & (lanes - 1);
    const int shift =
        is_block ? 3 : highest_bit(smaller(2 * ((region.rows - 1) / Shape::rows) + 1, lanes));
    const int down = 1 << shift;
    const int across = lanes >> shift;
    const int height = down * Shape::rows;
    const int all_rows = (region.rows + height - 1) & -height;
    int j = 0;
    SHOAL_UNROLL(1)
    for (int i = is_block ? (team.rank() >> 5) * height : 0;;
         i += (is_block ? team.size() >> 5 : 1) * height) {
      SHOAL_UNROLL(1)
      for (; i >= all_rows; i -= all_rows) j += across * Shape::cols;
      if (j >= region.cols) break;
      const LanePlaces places =
          is_block ? LanePlaces::in_warp(lane, region.row + i, region.col + j)
                   : LanePlaces{region.row + i + (lane & (down - 1)),
                                region.col + j + 2 * (lane >> shift), down, 1, 2 * across};
      LaneSums<V, Shape> sums(places, region, start);
      if (is_block && gpu::has_fragments && tensor_cores) {
        if constexpr (is_block && gpu::has_fragments)
          sums.as_fragments([&](auto& wide) { sums.add_on_tensor_cores(wide, lane, depth, a, b); });
      } else {
        // A small tile has the registers to keep more loads in flight.
        constexpr int ahead = sizeof(V) * (Shape::rows + Shape::cols) <= 32 ? 8 : 2;
        sums.template add_plainly<ahead>(depth, a, b);
      }
      sums.end(store);
    }
  }
}

}  // namespace shoal
