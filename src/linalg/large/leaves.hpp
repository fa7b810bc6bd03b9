// The blocks that are small enough for the kernels of linalg/direct. All work in place.
#pragma once

#include "linalg/large/schedule.hpp"

namespace shoal::large {

/// The order of the triangles that this device takes on chip.
int triangle_order(const Schedule& schedule, Dtype dtype);

/// The columns of the panels of so many rows.
int panel_width(const Schedule& schedule, Dtype dtype, int rows);

/// What a panel of LU or QR needs for each matrix, if it is too long for the chip.
std::size_t panel_scratch(Operation operation, const Tuning& tuning, Dtype dtype, std::int64_t rows,
                          std::int64_t cols);

/// Where to cut `size`, which is more than a `leaf`: after whole leaves, near its middle.
int cut_of(int size, int leaf);

/// With the rest of the triangle set to zero. One that fails keeps the columns that it finished.
void cholesky_leaf(const Schedule& schedule, const Matrices& a, std::int32_t* info);

void lu_leaf(const Schedule& schedule, const Matrices& a, const Matrices& pivots, Scratch scratch);
void qr_leaf(const Schedule& schedule, const Matrices& a, const Matrices& tau, Scratch scratch);
void solve_leaf(const Schedule& schedule, const Matrices& a, bool upper, bool unit_diagonal,
                const Matrices& x);

}  // namespace shoal::large
