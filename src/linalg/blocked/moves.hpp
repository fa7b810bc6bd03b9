// Steps that only move entries.
#pragma once

#include "linalg/blocked/moves_job.hpp"
#include "linalg/blocked/schedule.hpp"

namespace shoal::blocked {

/// Between blocks of one shape and dtype, in any layouts. They are the same or do not overlap.
void copy(const Schedule& schedule, const Matrices& from, const Matrices& to,
          Keep keep = Keep::all);

/// Ones on the diagonal, zeros elsewhere.
void set_identity(const Schedule& schedule, const Matrices& to);

/// Swaps each row k of `a` with row `pivots[k]`, if there is one: in order, or last first to
/// `undo`.
void swap_rows(const Schedule& schedule, const RowSwaps& job);

/// A block for each square of `a`: see linalg/blocked/squares.hpp.
Blocks squares_of(const Matrices& a);

/// `copy` with all that its kernel can do.
void copy(const Schedule& schedule, const Copy& job);

}  // namespace shoal::blocked
