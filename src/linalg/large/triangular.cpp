#include "linalg/large/triangular.hpp"

#include "linalg/large/leaves.hpp"
#include "linalg/large/product.hpp"

namespace shoal::large {

// NOLINTNEXTLINE(misc-no-recursion): the order halves
void solve(const Schedule& schedule, const Triangle& triangle, const Matrices& x) {
  if (x.empty()) return;
  const auto& [a, upper, unit_diagonal] = triangle;
  const int leaf = triangle_order(schedule, a.dtype);
  if (a.rows <= leaf) {
    solve_leaf(schedule, a, upper, unit_diagonal, x);
    return;
  }
  struct Half {
    int first;
    int size;
  };
  const int cut = cut_of(a.rows, leaf);
  Half early{0, cut};
  Half late{cut, a.rows - cut};
  if (upper) std::swap(early, late);
  const auto rows_of = [&](Half half) { return x.row_range(half.first, half.size); };
  const auto block_of = [&](Half down, Half across) {
    return triangle.a.block(down.first, across.first, down.size, across.size);
  };
  solve(schedule, {block_of(early, early), upper, unit_diagonal}, rows_of(early));
  multiply(schedule, -1, block_of(late, early), rows_of(early), 1, rows_of(late));
  solve(schedule, {block_of(late, late), upper, unit_diagonal}, rows_of(late));
}

}  // namespace shoal::large
