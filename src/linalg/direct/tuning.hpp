// The rules by which Cholesky, LU and QR choose a tier on chip. Each has its own numbers.
#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "linalg/direct/job.hpp"
#include "operation/workspace.hpp"
#include "shoal/problem.hpp"

namespace shoal::direct {

/// A storage that cannot serve gives way to one that can.
struct Tuning {
  Storage storage = Storage::tiles;
  int lanes = 1;  ///< a power of two, or whole warps
  /// In a block, the first warp factors a panel alone.
  bool warp_panel = true;
  /// On the right-hand sides that a team has on chip at once.
  int chunk_limit = INT_MAX;
  /// The teams that share out the right-hand sides of one matrix, each of at least a warp.
  int parts = 1;
  /// On what is kept on chip of a matrix in the workspace.
  std::size_t on_chip_limit = SIZE_MAX;
  /// A matrix this small has no workspace. A right-hand side over a quarter of it is kept there.
  std::size_t workspace_free_bytes = max_workspace_free_bytes;
};

/// The most bytes, of a matrix and a chunk of right-hand sides, that are best with 1, 2, 4, ...
/// lanes. See benchmarks/direct_tiers.cpp.
using TeamLimits = std::array<std::size_t, 8>;

/// On a GPU the team has at least `fewest_lanes`.
Tuning tuning_for(const Problem& problem, const Needs& needs, Platform platform,
                  const TeamLimits& limits, int fewest_lanes = 1);

/// With fewer teams than this, a GPU idles.
inline constexpr std::int64_t few_teams = 128;

/// The entries from which LAPACK beats the native route on a CPU: as a rule, and with so many
/// right-hand sides. See `shoal bench --device cpu --backend native --peers lapack`.
std::int64_t lapack_entries(Dtype dtype, std::int64_t sides = 0);

/// Whether a problem has that many, counting its right-hand sides as columns if they are more.
bool has_entries(const Problem& problem, std::int64_t sides, std::int64_t entries);

}  // namespace shoal::direct
