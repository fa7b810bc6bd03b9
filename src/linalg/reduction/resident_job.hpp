// A whole reduction in one launch, with the matrix *resident* in the shared memory of several
// blocks.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::reduction {

/// The columns of a matrix, which its reflectors are made from and applied to.
struct ResidentSide {
  blocked::Matrices a;
  blocked::Matrices tau;
  int shift = 0;  ///< from a reflector's column to the row of its leading 1

  // Offsets in shared memory, in entries.
  int stride = 0;
  int columns = 0;
  int vectors = 0;
};

struct ResidentJob {
  static constexpr int max_warps = 16;
  static constexpr int vectors = 3;
  /// The exchanges that the mailbox holds at a time.
  static constexpr int ring = 32;
  /// The entries that start shared memory: two sums over the warps, and two single ones.
  static constexpr int scalars = 2 * max_warps + 4;

  /// The tridiagonal form has one. The bidiagonal has the adjoint first, and then the matrix.
  ResidentSide sides[2];
  bool hermitian = false;
  blocked::Matrices mailbox = {};  ///< zero at first: two entries for each row and exchange
  int parts = 1;                   ///< blocks for a matrix
  int at_once = 1;                 ///< matrices
  std::int64_t batch = 0;
  int partial_sums = 0;  ///< their offset in shared memory
  TeamShape shape = {};
};

/// The columns that a warp takes at a time.
constexpr int resident_chunk(std::size_t entry_bytes) { return entry_bytes < 16 ? 8 : 4; }

}  // namespace shoal::reduction
