#include "linalg/large/triangular.hpp"

#include "linalg/large/leaves.hpp"
#include "linalg/large/moves.hpp"
#include "linalg/large/product.hpp"
#include "linalg/large/substitution_job.hpp"

namespace shoal::large {
namespace {

/// With the last row first.
Matrices upside_down(const Matrices& a) {
  Matrices flipped = a;
  flipped.at = a.from(a.rows - 1, 0).at;
  flipped.at.row_stride = -a.at.row_stride;
  return flipped;
}

/// Returns false if there are too many right-hand sides, or if they are too long for their number.
bool substitute(const Schedule& schedule, const Triangle& triangle, const Matrices& b,
                const Matrices& x) {
  constexpr std::int64_t few_blocks = 32;
  const int warp = schedule.properties.warp_width;
  const std::size_t bytes = Substitution::on_chip_bytes(x.dtype, x.rows);
  const bool starves =
      warp > 1 && schedule.batch * x.cols <= few_blocks && x.rows > schedule.tuning.streamed_order;
  if (x.cols > schedule.tuning.few_sides || bytes > schedule.on_chip_bytes() || starves)
    return false;
  Substitution job{triangle.a, triangle.unit_diagonal, b, x};
  if (triangle.upper) {
    job = {upside_down(upside_down(job.a).transpose()).transpose(), job.unit_diagonal,
           upside_down(b), upside_down(x)};
  }
  const Blocks blocks{x.cols, warp + Substitution::loaders, bytes};
  if (warp > 1 && schedule.batch * x.cols <= schedule.properties.processors) {
    schedule.launch(SubstitutionJob<true>{job}, x.dtype, blocks);
  } else {
    schedule.launch(SubstitutionJob<false>{job}, x.dtype, blocks);
  }
  return true;
}

}  // namespace

void solve(const Schedule& schedule, const Triangle& triangle, const Matrices& b,
           const Matrices& x) {
  if (x.empty() || substitute(schedule, triangle, b, x)) return;
  copy(schedule, b, x);
  solve(schedule, triangle, x);
}

// NOLINTNEXTLINE(misc-no-recursion): the order halves
void solve(const Schedule& schedule, const Triangle& triangle, const Matrices& x) {
  if (x.empty() || substitute(schedule, triangle, x, x)) return;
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
