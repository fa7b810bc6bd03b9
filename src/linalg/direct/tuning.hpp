// The rules by which Cholesky, LU and QR choose a tier on chip. Each has its own numbers.
#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <span>

#include "linalg/direct/job.hpp"
#include "operation/workspace.hpp"
#include "shoal/problem.hpp"

namespace shoal::direct {

/// The preferred tier. `choose_launch` falls back to another if the problem does not fit it.
struct Tuning {
  Storage storage = Storage::tiles;
  int lanes = 1;  ///< a power of two, or whole warps
  /// In a block, the first warp factors a panel alone.
  bool warp_panel = true;
  /// The most right-hand sides that a team has on chip at once.
  int chunk_limit = INT_MAX;
  /// The teams that share out the right-hand sides of one matrix, each of at least a warp.
  int parts = 1;
  /// The most bytes of a spilled matrix that stay on chip.
  std::size_t on_chip_limit = SIZE_MAX;
  /// A matrix of up to these bytes has no workspace. A spilled one keeps its right-hand sides in
  /// the workspace too if each is over a quarter of this.
  std::size_t workspace_free_bytes = max_workspace_free_bytes;
  /// For Storage::registers: the index of the tile, and the fewest lanes of its grid. The other
  /// fields serve a problem that it cannot hold.
  int tile = 0;
  int grid_lanes = 1;
};

/// Entry k is the most bytes, of a matrix and a chunk of right-hand sides, for which 2^k lanes are
/// fastest. Measured by benchmarks/direct_tiers.cpp.
using TeamLimits = std::array<std::size_t, 8>;

/// The tuning for a problem, from its family's `limits`. On a GPU the team has at least
/// `fewest_lanes`.
Tuning tuning_for(const Problem& problem, const Needs& needs, Platform platform,
                  const TeamLimits& limits, int fewest_lanes = 1);

/// `tuning`, changed to Storage::registers on a GPU if the `ranges` have a tile for the matrix.
Tuning prefer_registers(Tuning tuning, const Problem& problem, const Needs& needs,
                        Platform platform, std::span<const TileRange> ranges);

/// Up to this batch, only the latency of one matrix in registers counts.
inline constexpr std::int64_t few_grids = 256;

/// With fewer teams than this, a GPU idles.
inline constexpr std::int64_t few_teams = 128;

/// The number of entries from which LAPACK beats the native route on a CPU, with `sides` right-hand
/// sides. See `shoal bench --device cpu --backend native --peers lapack`.
std::int64_t lapack_entries(Dtype dtype, std::int64_t sides = 0);

/// Whether a problem has at least 8 rows and that many entries. Its right-hand sides count in
/// place of its columns if they are more.
bool has_entries(const Problem& problem, std::int64_t sides, std::int64_t entries);

}  // namespace shoal::direct
