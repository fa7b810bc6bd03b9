// trsv for a short real triangle. OpenBLAS calls a kernel for each unknown, which at these orders
// costs more than the arithmetic. This takes four unknowns at a time.
#pragma once

#include "linalg/lapack/matrix.hpp"

namespace shoal::lapack {

constexpr bool is_short_triangle(Int order) { return order >= 8 && order <= 128; }

/// The rows or the columns of `a` are contiguous, and so is x, which becomes the solution.
template <class R>
void substitute_short(const ConstMatrix<R>& a, bool upper, bool unit_diagonal, R* x);

}  // namespace shoal::lapack
