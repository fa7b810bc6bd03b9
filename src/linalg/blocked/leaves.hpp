// The *leaves* of a blocked route: the panels and diagonal blocks that one team factors or solves
// with, by a kernel of linalg/direct.
#pragma once

#include <initializer_list>

#include "linalg/blocked/schedule.hpp"
#include "linalg/direct/plan.hpp"

namespace shoal::blocked {

/// The order of the diagonal blocks that this device handles on chip.
int triangle_order(const Schedule& schedule, Dtype dtype);

/// The width of a panel with this many rows.
int panel_width(const Schedule& schedule, Dtype dtype, int rows);

/// The scratch bytes per matrix for a panel of LU or QR that is too tall to fit on chip.
std::size_t panel_scratch(const direct::OnChip& task, Operation operation, const Tuning& tuning,
                          Dtype dtype, std::int64_t rows, std::int64_t cols);

/// Where a recursion splits `size`: at a multiple of `leaf` near its middle.
int cut_of(int size, int leaf);

/// The problem of `operation` on the submatrix `a`, over the schedule's batch.
Problem leaf_problem(const Schedule& schedule, Operation operation, const Matrices& a,
                     const Options& options = {});

/// Launches a task on a submatrix, which must fit on chip unless there is a `workspace`. QR skips
/// its scaling against overflow: the caller has done that.
void run_leaf(const direct::OnChip& task, const Schedule& schedule, const Problem& problem,
              std::initializer_list<Input> inputs, std::initializer_list<Output> outputs,
              std::int32_t* info = nullptr, Workspace workspace = {});

/// Factors the panel `a` in place, given `panel_scratch`. `column` gets its tau, or its 0-based
/// pivots relative to the panel.
void factor_panel(const direct::OnChip& task, const Schedule& schedule, const Problem& problem,
                  const Matrices& a, const Matrices& column, const Scratch& scratch);

}  // namespace shoal::blocked
