// A CPU's sparse products, y = A x. The order of a sum's terms follows from the matrix alone, so
// no bit depends on the threads. Unlike a kernel's, most loops are vectorized by the compiler.
#pragma once

#include "sparse/matrices.hpp"

namespace shoal::sparse {

/// For CSR.
void sum_rows(const Matrices& a, const Operands& dense);

/// For CSC and COO. `sums` is y itself, or else has y's shape and double precision.
void scatter_in_order(const Matrices& a, const Operands& dense, const Output& sums);

}  // namespace shoal::sparse
