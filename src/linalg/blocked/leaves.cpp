#include "linalg/blocked/leaves.hpp"

#include <algorithm>

namespace shoal::blocked {
namespace {

/// A narrower panel spends more on launches than it saves by staying on chip.
constexpr int min_panel = 8;

/// The on-chip bytes for a leaf's entries. The rest is for padding, scalars and reductions.
std::size_t room_of(const Schedule& schedule) { return schedule.on_chip_bytes() / 16 * 15 - 2048; }

bool fits_on_chip(const Schedule& schedule, Dtype dtype, int rows, int cols) {
  return rows * (round_up(cols, 4) * size_of(dtype) + 16) <= room_of(schedule);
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

std::size_t panel_scratch(const direct::OnChip& task, Operation operation, const Tuning& tuning,
                          Dtype dtype, std::int64_t rows, std::int64_t cols) {
  const auto width = std::min<std::int64_t>({cols, tuning.panel, min_panel});
  return workspace_needed(dtype, task.needs({operation, dtype, 1, rows, width}), {});
}

int cut_of(int size, int leaf) { return divide_up(size, 2 * std::int64_t{leaf}) * leaf; }

Problem leaf_problem(const Schedule& schedule, Operation operation, const Matrices& a,
                     const Options& options) {
  return {operation, a.dtype, schedule.batch, a.rows, a.cols, options};
}

void run_leaf(const direct::OnChip& task, const Schedule& schedule, const Problem& problem,
              std::initializer_list<Input> inputs, std::initializer_list<Output> outputs,
              std::int32_t* info, Workspace workspace) {
  direct::Tuning tuning = task.tuning(problem, schedule.device.platform);
  if (workspace.data == nullptr) tuning.workspace_free_bytes = SIZE_MAX / 2;
  direct::Launch chosen = choose_launch(problem, task.needs(problem), schedule.properties, tuning);
  chosen.job.has_headroom = true;
  direct::enqueue(task, problem, schedule.device, chosen, {inputs, outputs, info}, workspace,
                  schedule.stream);
}

void factor_panel(const direct::OnChip& task, const Schedule& schedule, const Problem& problem,
                  const Matrices& a, const Matrices& column, const Scratch& scratch) {
  const bool on_chip = fits_on_chip(schedule, a.dtype, a.rows, a.cols);
  run_leaf(task, schedule, problem, {as_input(a.at)}, {a.at, column.at}, nullptr,
           on_chip ? Workspace{} : scratch.rest());
}

}  // namespace shoal::blocked
