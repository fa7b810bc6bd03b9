#include "linalg/large/leaves.hpp"

#include <algorithm>
#include <initializer_list>

#include "linalg/direct/plan.hpp"

namespace shoal::large {
namespace {

/// A narrower panel spends more on launches than it saves by staying on chip.
constexpr int min_panel = 8;

/// What a leaf may fill with entries: the rest is for padding, scalars and reductions.
std::size_t room_of(const Schedule& schedule) { return schedule.on_chip_bytes() / 16 * 15 - 2048; }

Problem problem_of(const Schedule& schedule, Operation operation, const Matrices& a,
                   const Options& options = {}) {
  return {operation, a.dtype, schedule.batch, a.rows, a.cols, options};
}

bool fits_on_chip(const Schedule& schedule, Dtype dtype, int rows, int cols) {
  return rows * (round_up(cols, 4) * size_of(dtype) + 16) <= room_of(schedule);
}

void run_leaf(const Schedule& schedule, const Problem& problem, std::initializer_list<Input> inputs,
              std::initializer_list<Output> outputs, std::int32_t* info, Workspace workspace = {}) {
  DirectTuning tuning = direct_tuning(problem, schedule.device.platform);
  if (workspace.data == nullptr) tuning.workspace_free_bytes = SIZE_MAX / 2;
  direct::enqueue(problem, schedule.device,
                  choose_launch(problem, direct::needs_of(problem), schedule.properties, tuning),
                  {inputs, outputs, info}, workspace, schedule.stream);
}

void run_panel(const Schedule& schedule, const Problem& problem, const Matrices& a,
               const Matrices& column, const Scratch& scratch) {
  const bool on_chip = fits_on_chip(schedule, a.dtype, a.rows, a.cols);
  run_leaf(schedule, problem, {as_input(a.at)}, {a.at, column.at}, nullptr,
           on_chip ? Workspace{} : scratch.rest());
}

}  // namespace

int triangle_order(const Schedule& schedule, Dtype dtype) {
  int order = schedule.tuning.triangle;
  while (!fits_on_chip(schedule, dtype, order + order / 2, order)) order /= 2;
  return order;
}

int panel_width(const Schedule& schedule, Dtype dtype, int rows) {
  int width = schedule.tuning.panel;
  while (width > min_panel && !fits_on_chip(schedule, dtype, rows, width)) width /= 2;
  return width;
}

std::size_t panel_scratch(Operation operation, const Tuning& tuning, Dtype dtype, std::int64_t rows,
                          std::int64_t cols) {
  const auto width = std::min<std::int64_t>({cols, tuning.panel, min_panel});
  return workspace_needed(dtype, direct::needs_of({operation, dtype, 1, rows, width}), {});
}

int cut_of(int size, int leaf) { return divide_up(size, 2 * std::int64_t{leaf}) * leaf; }

void cholesky_leaf(const Schedule& schedule, const Matrices& a, std::int32_t* info) {
  run_leaf(schedule, problem_of(schedule, Operation::cholesky, a, {.partial = true}),
           {as_input(a.at)}, {a.at}, info);
}

void lu_leaf(const Schedule& schedule, const Matrices& a, const Matrices& pivots, Scratch scratch) {
  run_panel(schedule, problem_of(schedule, Operation::lu_factor, a), a, pivots, scratch);
}

void qr_leaf(const Schedule& schedule, const Matrices& a, const Matrices& tau, Scratch scratch) {
  run_panel(schedule, problem_of(schedule, Operation::qr, a, {.packed = true}), a, tau, scratch);
}

void solve_leaf(const Schedule& schedule, const Matrices& a, bool upper, bool unit_diagonal,
                const Matrices& x) {
  Problem problem =
      problem_of(schedule, Operation::solve_triangular, a,
                 {.upper = upper, .conjugate = a.conjugated, .unit_diagonal = unit_diagonal});
  problem.right_hand_sides = x.cols;
  run_leaf(schedule, problem, {as_input(a.at), as_input(x.at)}, {x.at}, nullptr);
}

}  // namespace shoal::large
