// What a CPU's sparse products hand to their SIMD kernel. Its Share is a range of x's columns.
#pragma once

#include "platform/simd/dispatch.hpp"
#include "sparse/cpu/blocks.hpp"

namespace shoal::simd {

/// The arguments of `sum_band`.
struct SparseRowsJob {
  const sparse::Matrices* a;
  const sparse::Operands* dense;
  sparse::Band band;
  bool is_vector;  ///< or else the columns fill cache lines
};

/// Those of `add_terms`.
struct SparseScatterJob {
  const sparse::Matrices* a;
  const sparse::Operands* dense;
  sparse::Band band;
  const Output* sums;
  bool has_long_sums;
};

}  // namespace shoal::simd
