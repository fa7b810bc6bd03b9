// The *leaves* of a blocked route: its blocks that are small enough for one team.
#pragma once

#include <initializer_list>

#include "linalg/blocked/schedule.hpp"
#include "linalg/direct/plan.hpp"

namespace shoal::blocked {

/// The order of the triangles that this device takes on chip.
int triangle_order(const Schedule& schedule, Dtype dtype);

/// The columns of the panels of so many rows.
int panel_width(const Schedule& schedule, Dtype dtype, int rows);

/// What a panel of LU or QR needs for each matrix, if it is too long for the chip.
std::size_t panel_scratch(const direct::OnChip& task, Operation operation, const Tuning& tuning,
                          Dtype dtype, std::int64_t rows, std::int64_t cols);

/// Where to cut `size`, which is more than a `leaf`: after whole leaves, near its middle.
int cut_of(int size, int leaf);

/// The problem of a block.
Problem leaf_problem(const Schedule& schedule, Operation operation, const Matrices& a,
                     const Options& options = {});

/// Runs a task on a block. Without a `workspace`, the block must fit on chip.
void run_leaf(const direct::OnChip& task, const Schedule& schedule, const Problem& problem,
              std::initializer_list<Input> inputs, std::initializer_list<Output> outputs,
              std::int32_t* info = nullptr, Workspace workspace = {});

/// Factors a panel in place. `column` gets its pivots or its tau.
void factor_panel(const direct::OnChip& task, const Schedule& schedule, const Problem& problem,
                  const Matrices& a, const Matrices& column, const Scratch& scratch);

}  // namespace shoal::blocked
