#include "linalg/lu/triangular/solve.hpp"

#include "linalg/blocked/leaves.hpp"
#include "linalg/blocked/product.hpp"
#include "linalg/lu/on_chip.hpp"
#include "platform/memory.hpp"

namespace shoal::triangular {
namespace {

/// With the last row first.
Matrices upside_down(const Matrices& a) {
  Matrices flipped = a;
  flipped.at = a.from(a.rows - 1, 0).at;
  flipped.at.row_stride = -a.at.row_stride;
  return flipped;
}

Substitution as_lower(const Triangle& triangle, const Matrices& x) {
  if (!triangle.upper) return {triangle.a, triangle.unit_diagonal, x};
  return {upside_down(upside_down(triangle.a).transpose()).transpose(), triangle.unit_diagonal,
          upside_down(x)};
}

bool may_relay(const Tuning& tuning, std::int64_t order, std::int64_t sides) {
  return order > tuning.streamed_order && sides > 0 && sides <= tuning.few_sides;
}

RelayJob take_relay(Scratch& scratch, const Substitution& job, Dtype dtype, std::int64_t order,
                    std::int64_t sides) {
  return {job, scratch.take(Dtype::int64, sides), scratch.take(dtype, order, sides)};
}

bool relays(const Schedule& schedule, const Matrices& x) {
  const std::int64_t solves = schedule.batch * x.cols;
  const int resident = schedule.tuning.relays * schedule.properties.processors;
  return schedule.properties.warp_width > 1 && may_relay(schedule.tuning, x.rows, x.cols) &&
         (solves <= schedule.tuning.few_sides ||
          solves * divide_up(x.rows, Substitution::band) <= resident);
}

/// Whether a thread block for each right-hand side will do. They must be few, fit on chip, and not
/// be so few and long that the GPU idles.
bool may_stream(const Schedule& schedule, const Matrices& x) {
  constexpr std::int64_t few_blocks = 32;
  const bool starves = schedule.properties.warp_width > 1 &&
                       schedule.batch * x.cols <= few_blocks &&
                       x.rows > schedule.tuning.streamed_order;
  return x.cols <= schedule.tuning.few_sides && !starves &&
         Substitution::on_chip_bytes(x.dtype, x.rows) <= schedule.on_chip_bytes();
}

void solve_leaf(const Schedule& schedule, const Triangle& triangle, const Matrices& x) {
  const auto& [a, upper, unit_diagonal] = triangle;
  Problem problem =
      leaf_problem(schedule, Operation::solve_triangular, a,
                   {.upper = upper, .conjugate = a.conjugated, .unit_diagonal = unit_diagonal});
  problem.right_hand_sides = x.cols;
  run_leaf(lu::on_chip, schedule, problem, {as_input(a.at), as_input(x.at)}, {x.at});
}

}  // namespace

bool streams(const Schedule& schedule, const Matrices& x) {
  return !relays(schedule, x) && may_stream(schedule, x);
}

void stream(const Schedule& schedule, const Triangle& triangle, const Matrices& x,
            SideScaling scaling) {
  const int warp = schedule.properties.warp_width;
  const Substitution job = as_lower(triangle, x);
  if (triangle.upper && !scaling.b.empty()) scaling.b = upside_down(scaling.b);
  const blocked::Blocks blocks{x.cols, warp + Substitution::loaders,
                               Substitution::on_chip_bytes(x.dtype, x.rows)};
  if (warp > 1 && schedule.batch * x.cols <= schedule.properties.processors) {
    schedule.launch(SubstitutionJob<true>{job, scaling}, x.dtype, blocks);
  } else {
    schedule.launch(SubstitutionJob<false>{job, scaling}, x.dtype, blocks);
  }
}

std::size_t solve_scratch(const Tuning& tuning, Dtype dtype, std::int64_t order,
                          std::int64_t sides) {
  if (!may_relay(tuning, order, sides)) return 0;
  Scratch scratch;
  take_relay(scratch, {}, dtype, order, sides);
  return scratch.bytes();
}

void solve_with_scratch(const Schedule& schedule, const Triangle& triangle, const Matrices& x,
                        Scratch scratch) {
  const int warp = schedule.properties.warp_width;
  const std::int64_t bands = (x.rows - 1) / Substitution::band + 1;
  if (relays(schedule, x)) {
    const RelayJob job = take_relay(scratch, as_lower(triangle, x), x.dtype, x.rows, x.cols);
    clear(schedule.device, job.tickets.at.data,
          schedule.batch * solve_scratch(schedule.tuning, x.dtype, x.rows, x.cols),
          schedule.stream);
    schedule.launch(job, x.dtype,
                    {bands * x.cols, warp + Substitution::loaders,
                     Substitution::on_chip_bytes(x.dtype, 2 * Substitution::band)});
    return;
  }
  solve(schedule, triangle, x);
}

// NOLINTNEXTLINE(misc-no-recursion): the order halves
void solve(const Schedule& schedule, const Triangle& triangle, const Matrices& x) {
  if (x.empty()) return;
  if (may_stream(schedule, x)) {
    stream(schedule, triangle, x, {});
    return;
  }
  const auto& [a, upper, unit_diagonal] = triangle;
  const int leaf = triangle_order(schedule, a.dtype);
  if (a.rows <= leaf) {
    solve_leaf(schedule, triangle, x);
    return;
  }
  struct Half {
    int first;
    int size;
  };
  const int cut = blocked::cut_of(a.rows, leaf);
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

}  // namespace shoal::triangular
