// When a factorization takes the blocked algorithm, and its block sizes. Tests shrink those.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/direct/job.hpp"
#include "shoal/problem.hpp"

namespace shoal::blocked {

/// A device with little shared memory takes smaller panels and triangles than these.
struct Tuning {
  int panel = 64;        ///< columns that LU and QR factor on chip
  int triangle = 128;    ///< the order of a triangle that is factored or solved with on chip
  int reflectors = 128;  ///< the width of a block reflector
  bool uses_blas = true;
  double blas_work = 0x1p23;  ///< BLAS takes a batch's product of more real multiplications
  int blas_depth = 60;        ///< or of more for each entry, with those in double counted twice
  int few_sides = 4;          ///< up to this many right-hand sides are solved one by one (trsv)
  /// If those would leave a GPU idle, a triangle above this order is solved by several thread
  /// blocks (`RelayJob`, up to `relays` on each multiprocessor), or else recursively.
  int streamed_order = 256;
  int relays = 6;
  std::size_t tall_bytes = 14000;  ///< QR cuts longer columns into segments
  int segment = 256;  ///< the fewest rows of such a segment, and terms of a slice of a long sum
  /// A reduction goes on by panels while more columns than these are left, even if they fit on
  /// chip.
  int resident_order = 1 << 16;
  /// Up to this many rows in a batch, a GPU factors each Cholesky panel in one launch.
  int fused_rows = 8192;
  int fused_levels = 3;  ///< the updates between such panels are recursive, to this depth
  /// Below these bytes, pivoted QR gives a matrix one thread block even if the rest of the GPU
  /// idles.
  double one_block_bytes = 3.5e6;
  /// The most columns of LU or QR that the blocks of one launch share, and half as many in double
  /// precision: see linalg/pipeline.
  int pipelined_panel = 1024;
  int short_chunk_rows = 2048;  ///< up to these, a lane there has 4 rows and not 8
  /// The most rows that go by linalg/strips, and twice as many in float32 Cholesky.
  int strip_rows = 1024;
  int strip_columns = 16;  ///< with fewer, the strips' mail is large beside the matrix
  /// The most turns that a batch may take in the resident pivoted QR. Unless it is set, the size
  /// of a matrix decides.
  int pivoting_turns = -1;
  /// A wider block of reflectors is applied in parts, which share its copy and its V^H V.
  int joint_reflectors = 128;
  int tiled_order = 512;  ///< the most last columns that a reduction takes in tiles
  /// For tests: it takes them at any batch size, with so many blocks and tiles on chip in each.
  int tiled_parts = 0;
  int tiles_on_chip = 1 << 16;
  /// For tests: the blocks of a reduction's panel, and the most units that each holds.
  int panel_parts = 0;
  int held_units = 1 << 16;
};

/// A CPU thread's running sums down a longer column lose digits. The blocked routes cut it into
/// slices.
inline constexpr std::int64_t longest_column = 1 << 16;

/// The most rows of linalg/pipeline. Longer columns take several times as long.
inline constexpr int max_pipelined_rows = 8 * max_block_size;

/// Whether a matrix has so few columns and right-hand sides that it is one panel.
bool is_thin(const direct::Needs& needs);

/// Whether the blocked algorithm beats one team for each matrix. A family may add its own rules.
bool beats_one_team(const Problem& problem, const direct::Needs& needs, Platform platform,
                    bool fits_on_chip);

}  // namespace shoal::blocked
