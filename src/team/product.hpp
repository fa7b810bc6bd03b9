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

/// One lane's share of a product. Its rows are `row_step` apart, so that neighbouring lanes have
/// neighbouring rows, and its pairs of columns `col_step`: the layout of the tensor cores.
template <class V, class Shape>
class LaneSums {
 public:
  SHOAL_DEVICE LaneSums(int row, int col, int row_step, int col_step, const Region& tile)
      : row_(row),
        col_(col),
        row_step_(row_step),
        col_step_(col_step),
        last_row_(tile.row + tile.rows - 1),
        last_col_(tile.col + tile.cols - 1) {}

  template <class Start>
  SHOAL_DEVICE void begin(const Start& start) {
    each([&](int u, int v) { sums_[u][v] = start(near_row(u), near_col(col(v))); });
  }

  template <class A, class B>
  SHOAL_DEVICE void add_plainly(int depth, const A& a, const B& b) {
    SHOAL_UNROLL(2)
    for (int k = 0; k < depth; ++k) {
      V left[rows];
      V right[cols];
      unrolled<rows>([&](int u) { left[u] = a(near_row(u), k); });
      unrolled<cols>([&](int v) { right[v] = b(k, near_col(col(v))); });
      each([&](int u, int v) { sums_[u][v] = multiply_add(left[u], right[v], sums_[u][v]); });
    }
  }

  /// The same by a whole warp, of which this is lane `lane`. Single precision is widened.
  template <class A, class B>
  SHOAL_DEVICE void add_on_tensor_cores(int lane, int depth, const A& a, const B& b) {
    double wide[rows / 2][cols / 2][parts][4];
    const auto each_part = [&](const auto& body) {
      each([&](int u, int v) {
        unrolled<parts>(
            [&](int p) { body(part(sums_[u][v], p), wide[u / 2][v / 2][p][u % 2 * 2 + v % 2]); });
      });
    };
    each_part([](R sum, double& widened) { widened = sum; });
    const int first_col = col_ - 2 * (lane & 3) + (lane >> 2);
    const auto step = [&](int k, bool counts) {
      V left[rows];
      V right[cols / 2];
      unrolled<rows>([&](int u) { left[u] = a(near_row(u), k); });
      unrolled<cols / 2>([&](int v) { right[v] = b(k, near_col(first_col + 8 * v)); });
      if (!counts) unrolled<cols / 2>([&](int v) { right[v] = V{0}; });
      unrolled<parts * parts>([&](int both) {
        const int p = both / parts;
        const int q = both % parts;
        if ((p & q & tangent_bit) != 0) return;
        unrolled<rows * cols / 4>([&](int cell) {
          const int u = cell / (cols / 2);
          const int v = cell % (cols / 2);
          const double factor = part(right[v], q);
          gpu::multiply_fragments(part(left[2 * u], p), part(left[2 * u + 1], p),
                                  (p & q) != 0 ? -factor : factor, wide[u][v][p ^ q]);
        });
      });
    };
    int done = 0;
    SHOAL_UNROLL(2)
    for (; done + 4 <= depth; done += 4) step(done + (lane & 3), true);
    if (const int k = done + (lane & 3); done < depth) step(smaller(k, depth - 1), k < depth);
    each_part([](R& sum, double widened) { sum = static_cast<R>(widened); });
  }

  template <class Store>
  SHOAL_DEVICE void end(const Store& store) const {
    each([&](int u, int v) {
      if (row(u) <= last_row_ && col(v) <= last_col_) store(row(u), col(v), sums_[u][v]);
    });
  }

 private:
  using R = Real<ValueOf<V>>;
  static constexpr int rows = Shape::rows;
  static constexpr int cols = Shape::cols;

  // A number is so many reals. The lowest bit of a part's index says that it is imaginary, and the
  // highest that it is of the tangent, so the product of parts p and q belongs to part p ^ q.
  static constexpr int parts = sizeof(V) / sizeof(R);
  static constexpr int tangent_bit = is_dual_v<V> ? parts / 2 : 0;

  template <class Number>
  static SHOAL_DEVICE R& part(Number& x, [[maybe_unused]] int p) {
    if constexpr (is_dual_v<Number>) {
      return part((p & tangent_bit) != 0 ? x.tangent : x.value, p);
    } else if constexpr (is_complex_v<Number>) {
      return (p & 1) != 0 ? x.im : x.re;
    } else {
      return x;
    }
  }

  template <class Body>
  static SHOAL_DEVICE void each(const Body& body) {
    unrolled<rows * cols>([&](int entry) { body(entry % rows, entry / rows); });
  }

  [[nodiscard]] SHOAL_DEVICE int row(int u) const { return row_ + u * row_step_; }
  [[nodiscard]] SHOAL_DEVICE int col(int v) const { return col_ + v % 2 + v / 2 * col_step_; }

  // Past the tile's edge a lane repeats the last line, and stores nothing.
  [[nodiscard]] SHOAL_DEVICE int near_row(int u) const { return smaller(row(u), last_row_); }
  [[nodiscard]] SHOAL_DEVICE int near_col(int j) const { return smaller(j, last_col_); }

  int row_;
  int col_;
  int row_step_;
  int col_step_;
  int last_row_;
  int last_col_;
  V sums_[rows][cols];
};

/// For each entry of a tile that is not empty: `store(i, j, start(i, j) + sum of a(i, k) b(k, j))`,
/// over k below `depth`. A store may overwrite what `start` gave for its entry, but no operand.
/// A block uses its `tensor_cores` if it is told that they are fast. Does not sync.
template <class V, class Shape, concepts::Team Team, class A, class B, class Start, class Store>
SHOAL_DEVICE void multiply_region(const Team& team, [[maybe_unused]] bool tensor_cores,
                                  const Region& tile, int depth, const A& a, const B& b,
                                  const Start& start, const Store& store) {
  if constexpr (constexpr int n = fixed_order<Team>; n > 0) {
    unrolled<n * n>([&](int entry) {
      const int i = entry % n;
      const int j = entry / n;
      V sum = start(i, j);
      unrolled<n>([&](int k) { sum = multiply_add(V{a(i, k)}, V{b(k, j)}, sum); });
      store(i, j, sum);
    });
  } else {
    // A grid of lanes covers a patch of the tile. A block has a grid for every 32 lanes.
    constexpr bool is_block = Team::kind == TeamKind::block;
    const int lanes = is_block ? 32 : team.size();
    const int lane = team.rank() & (lanes - 1);
    const int shift =
        is_block ? 3 : highest_bit(smaller(2 * ((tile.rows - 1) / Shape::rows) + 1, lanes));
    const int down = 1 << shift;
    const int across = lanes >> shift;
    const int height = down * Shape::rows;
    const int all_rows = (tile.rows + height - 1) & -height;
    const int own_row = tile.row + (is_block ? lane >> 2 : lane & (down - 1));
    const int own_col = tile.col + 2 * (is_block ? lane & 3 : lane >> shift);
    int j = 0;
    SHOAL_UNROLL(1)
    for (int i = is_block ? (team.rank() >> 5) * height : 0;;
         i += (is_block ? team.size() >> 5 : 1) * height) {
      SHOAL_UNROLL(1)
      for (; i >= all_rows; i -= all_rows) j += across * Shape::cols;
      if (j >= tile.cols) break;
      LaneSums<V, Shape> sums(own_row + i, own_col + j, down, 2 * across, tile);
      sums.begin(start);
      if constexpr (is_block && gpu::has_fragments) {
        if (tensor_cores) sums.add_on_tensor_cores(lane, depth, a, b);
        if (!tensor_cores) sums.add_plainly(depth, a, b);
      } else {
        sums.add_plainly(depth, a, b);
      }
      sums.end(store);
    }
  }
}

}  // namespace shoal
