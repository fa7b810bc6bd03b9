// A CPU's sparse products, y = A x. Each sum takes its terms in the order of the entries, so no bit
// depends on the threads. They are host code, which unlike a kernel is vectorized by the compiler.
#pragma once

#include "sparse/matrices.hpp"

namespace shoal::sparse {

/// For CSR.
void sum_rows(const Matrices& a, const Operands& dense);

/// For CSC and COO. `sums` is y itself, or else has y's shape and double precision.
void scatter_in_order(const Matrices& a, const Operands& dense, const Output& sums);

}  // namespace shoal::sparse
