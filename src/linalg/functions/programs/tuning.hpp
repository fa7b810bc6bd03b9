// Which tier runs a program, and with how many lanes.
#pragma once

#include "linalg/functions/programs/job.hpp"
#include "shoal/problem.hpp"
#include "team/staged_shape.hpp"

namespace shoal::functions {

struct Tuning {
  Tier tier = Tier::block;
  int lanes = 32;            ///< of a block
  bool tensor_cores = true;  ///< where the device's are fast
  /// For Tier::in_memory: what a thread block takes at a time, and the most blocks for a matrix.
  int tile_rows = 64;
  int tile_cols = 64;
  int parts = 1;
  bool by_parts = false;  ///< see Job
  /// A program whose slots take at most so many bytes has no workspace.
  std::size_t workspace_free_bytes = std::size_t{48} * 1024;
};

/// The entries from one column of a slot to the next.
int stride_for(Tier tier, int rows, std::size_t entry_bytes);

std::size_t slot_bytes(const Needs& needs, const Problem& problem, Tier tier);

StagedShape staged_shape(const Needs& needs, Dtype dtype);

/// Whether the matrix is too large for one thread block, whatever memory it needs.
bool needs_many_blocks(const Problem& problem);

Tuning tuning_for(const Needs& needs, const Problem& problem, const DeviceProperties& device);

}  // namespace shoal::functions
