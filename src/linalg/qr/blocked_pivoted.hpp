// QR with column pivoting of a large matrix, a panel at a time (geqp3; Quintana-Orti, Sun and
// Bischof 1998). The pivots follow the conventions of linalg/qr/pivoted.hpp.
#pragma once

#include "linalg/householder/block_reflectors.hpp"

namespace shoal::qr {

/// The scratch bytes per matrix of `factor_pivoted_blocked`.
std::size_t pivoted_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                            std::int64_t cols);

/// The panel width if each matrix gets one thread block. Zero if each step is spread over many.
int one_block_steps(const blocked::Schedule& schedule, const blocked::Matrices& a);

/// Factors `a.packed` in place as geqp3 does. Its columns are contiguous, aligned to 16 bytes and
/// of any scale. `order` gets each column's original 0-based index. `pinned`, which may be empty,
/// flags those that come first. Both are int32 columns in any layout, and do not overlap.
void factor_pivoted_blocked(const blocked::Schedule& schedule, const householder::Reflectors& a,
                            const blocked::Matrices& order, const blocked::Matrices& pinned,
                            blocked::Scratch scratch);

}  // namespace shoal::qr
