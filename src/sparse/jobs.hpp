// What the sparse plans hand to their kernels.
#pragma once

#include "sparse/matrices.hpp"

namespace shoal::sparse {

/// How the columns of a product are distributed over a warp's lanes, and over warps.
struct Across {
  int lanes = 1;   ///< a power of two
  int chunks = 1;  ///< the warps that it takes
};

/// The columns for each lane, where a product has several: 16 bytes of sums.
constexpr int packed_columns(Dtype dtype) {
  return is_narrow(dtype) ? 4 : static_cast<int>(16 / size_of(dtype));
}

/// A CSR product. The row ends and the entries, merged in order, make the *merge path*, and a warp
/// takes a *tile* of it (Merrill and Garland, "Merge-based parallel sparse matrix-vector
/// multiplication", 2016).
struct RowProduct {
  Matrices a;
  Operands dense = {};
  Condition when = {};
  Across across = {};
  int warp_width = 1;
  std::int64_t tiles = 0;
  int span = 0;  ///< of a tile, in steps of the path

  /// Gets each tile's first row, and one more index. If null, no row is split: a tile has all of
  /// each row that ends in it.
  Output first_rows = {};
  Output partial = {};  ///< for each tile, two rows of sums: of its first row, and of its last
};

/// A product that adds each entry's terms to the result, with atomics on a GPU.
struct ScatterProduct {
  Matrices a;
  Operands dense = {};
  Condition when = {};
  int warp_width = 1;
  Output sums = {};  ///< in double precision. On a CPU a small matrix has its result here instead
};

/// For a small COO or CSC matrix: a block sorts it by row in shared memory, and then multiplies.
struct SmallProduct {
  Matrices a;
  Operands dense = {};
  Across across = {};
};

/// The same sort, to store it as CSR.
struct SmallSort {
  Matrices a;
  Arrays sorted;
};

/// Flags the matrices whose entries are not sorted by row. Where these are not null, it also copies
/// the row indices to `keys`, and writes to `starts` the row pointers, valid for a sorted matrix.
struct CheckOrder {
  Matrices a;
  Output unsorted;  ///< zero at first
  Output keys;
  Output starts;
};

/// Sort keys, and the original position of each.
struct Sorting {
  Output keys;
  Output places;
};

/// A pass of a merge sort: merges each `fan` sorted runs of `length` keys. The first pass reads no
/// `places`.
struct MergePass {
  Matrices a;
  Condition when;
  std::int64_t length = 1;
  int fan = 2;
  Sorting from;
  Sorting to;
};

/// Stores the matrices as CSR: in the `merged` order, or as they are if they were sorted already.
struct Gather {
  Matrices a;
  Condition unsorted;
  Output given_keys;
  Sorting merged;
  Arrays sorted;
};

/// The whole sort on one lane.
struct CountingSort {
  Matrices a;
  Arrays sorted;
};

/// Expands CSR's row pointers to a row index for each entry.
struct Expansion {
  Matrices a;
  Output row;
};

/// From CSR matrices, or small COO ones. A warp sums a window of a row in shared memory.
struct ToDense {
  Matrices a;
  int window = 0;
  TeamShape shape;
  Output dense = {};
};

/// A warp counts the nonzeros of a segment of the matrix, and in a second launch stores them.
struct FromDense {
  Matrices a;  ///< the form and the sizes
  int warp_width = 1;
  int segments = 1;
  Input dense = {};
  Arrays stored = {};
  Output count = {};
  Output counts = {};  ///< an int64 for each segment, if there are several
};

}  // namespace shoal::sparse
