// Copies (lacpy), the identity (laset) and row swaps (laswp).
#pragma once

#include "linalg/blocked/moves_job.hpp"
#include "linalg/blocked/schedule.hpp"

namespace shoal::blocked {

/// Copies between matrices of one shape and dtype, in any layouts. They are the same or do not
/// overlap.
void copy(const Schedule& schedule, const Matrices& from, const Matrices& to,
          Keep keep = Keep::all);

/// Ones on the diagonal, zeros elsewhere.
void set_identity(const Schedule& schedule, const Matrices& to);

/// Swaps each row k of `a` with row `pivots[k]`: in order, or in reverse to `undo`. A pivot out of
/// range is skipped.
void swap_rows(const Schedule& schedule, const RowSwaps& job);

/// A thread block for each square of `a`: see linalg/blocked/squares.hpp.
Blocks squares_of(const Matrices& a);

/// `copy` with all the options of `Copy`.
void copy(const Schedule& schedule, const Copy& job);

}  // namespace shoal::blocked
