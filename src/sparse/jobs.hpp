// What the sparse plans hand to their kernels.
#pragma once

#include "sparse/matrices.hpp"

namespace shoal::sparse {

/// How a warp lies across the columns of a product.
struct Across {
  int lanes = 1;   ///< a power of two
  int chunks = 1;  ///< the warps that it takes
};

/// The columns of a lane that has more than one: 16 bytes of sums.
constexpr int packed_columns(Dtype dtype) {
  return is_narrow(dtype) ? 4 : static_cast<int>(16 / size_of(dtype));
}

/// A product by rows. The rows' ends and the entries, merged in order, make a *path*, and a warp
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

  /// An index for each tile, and one more. Null: a tile has the whole rows that end in it.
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

/// For a small matrix that is not by rows: a block sorts it on chip, and then multiplies.
struct SmallProduct {
  Matrices a;
  Operands dense = {};
  Across across = {};
};

/// The same, to store it by rows.
struct SmallSort {
  Matrices a;
  Arrays sorted;
};

/// Flags the matrices whose entries are not in the order of their rows. It may also copy the rows,
/// as keys, and find where each would start.
struct Survey {
  Matrices a;
  Output unsorted;  ///< zero at first
  Output keys;
  Output starts;
};

/// Keys, and the place that each had at first.
struct Sorting {
  Output keys;
  Output places;
};

/// Merges each `fan` sorted runs of `length` keys, which in the first pass have no `places`.
struct MergePass {
  Matrices a;
  Condition when;
  std::int64_t length = 1;
  int fan = 2;
  Sorting from;
  Sorting to;
};

/// Stores the matrices by rows, in the `merged` order, or as they are if the survey found them so.
struct Gather {
  Matrices a;
  Condition unsorted;
  Output surveyed_keys;
  Sorting merged;
  Arrays sorted;
};

/// The whole sort on one lane.
struct CountingSort {
  Matrices a;
  Arrays sorted;
};

/// The row of each entry.
struct Expansion {
  Matrices a;
  Output row;
};

/// From matrices by rows, or small ones in coordinates. A warp sums a window of a row on chip.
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
