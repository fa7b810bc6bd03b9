// A whole reduction in one launch, with the matrix *resident* in the shared memory of several
// blocks.
#pragma once

#include "linalg/blocked/job.hpp"
#include "linalg/reduction/form.hpp"

namespace shoal::reduction {

/// The columns of a matrix, which its reflectors are made from and applied to.
struct ResidentSide {
  blocked::Matrices a;
  blocked::Matrices tau;
  int shift = 0;  ///< from a reflector's column to the row of its leading 1
  int lanes = 0;  ///< that have any of its rows

  // Offsets in shared memory, in entries.
  int columns = 0;
  int sums = 0;  ///< after x's head, each warp's sum of x's squares and of each column's products
  int weights = 0;  ///< for each column, its entries of the other side's z and x
};

struct ResidentJob {
  static constexpr int max_warps = 16;
  /// The exchanges that the mailbox holds at a time.
  static constexpr int ring = 32;
  /// The entries that start shared memory: z^H v for each warp, and the first entry of z.
  static constexpr int scalars = max_warps + 1;

  /// The tridiagonal form has one. The bidiagonal has the adjoint first, and then the matrix. The
  /// Hessenberg has the matrix, and then the adjoint, which shares its reflectors.
  ResidentSide sides[2];
  Form form = Form::tridiagonal;
  blocked::Matrices mailbox = {};  ///< zero at first: two entries for each row and exchange
  int parts = 1;                   ///< blocks for a matrix
  int at_once = 1;                 ///< matrices
  std::int64_t batch = 0;
  /// A block's columns are dealt to *bands* of so many lanes, each of which has all the rows.
  int band = 0;
  int sum_stride = 0;  ///< a band's warps, up to a whole packet
  TeamShape shape = {};
};

/// A lane's rows, and the columns that it takes at a time.
constexpr int resident_rows(std::size_t entry_bytes) { return entry_bytes < 16 ? 4 : 2; }
constexpr int resident_chunk(std::size_t entry_bytes) { return entry_bytes < 8 ? 8 : 4; }

}  // namespace shoal::reduction
