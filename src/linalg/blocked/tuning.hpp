// When a factorization cuts a matrix into blocks, and their sizes. Tests shrink those.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/direct/job.hpp"
#include "shoal/problem.hpp"

namespace shoal::blocked {

/// A device with little memory on chip takes less than these at a time.
struct Tuning {
  int panel = 64;        ///< columns that LU and QR factor on chip
  int triangle = 128;    ///< the order of a triangle that is factored or solved with on chip
  int reflectors = 128;  ///< that are applied at once
  bool uses_blas = true;
  double blas_work = 0x1p23;  ///< real multiplications in a batch's product, over which it pays
  int blas_depth = 60;        ///< the same for one entry, with those in double counted twice
  int few_sides = 4;          ///< right-hand sides, each of which then reads a triangle for itself
  /// Where they would leave a GPU idle, a larger triangle is relayed from block to block, with up
  /// to `relays` blocks on a processor, or else is cut by products.
  int streamed_order = 256;
  int relays = 6;
  std::size_t tall_bytes = 14000;  ///< QR cuts longer columns into segments
  int segment = 256;  ///< the fewest rows of such a segment, and terms of a slice of a long sum
  /// Of a batch, up to which a tridiagonal form takes no panels.
  std::size_t cache_bytes = 24 << 20;
  /// Up to so many rows in a batch, a GPU has room to factor a Cholesky panel in one launch.
  int fused_rows = 8192;
  int fused_levels = 3;  ///< how often the columns of one update are halved, down to such a panel
  /// Below this, pivoted QR gives a matrix one block although the rest of the GPU idles.
  double one_block_bytes = 3.5e6;
};

/// A CPU thread's running sums down a longer column lose digits. The blocked routes cut it into
/// slices.
inline constexpr std::int64_t longest_column = 1 << 16;

/// Whether a matrix has so few columns and right-hand sides that it is one panel.
bool is_thin(const direct::Needs& needs);

/// Whether blocks beat one team for each matrix, as a rule.
bool beats_one_team(const Problem& problem, const direct::Needs& needs, Platform platform,
                    bool fits_on_chip);

}  // namespace shoal::blocked
