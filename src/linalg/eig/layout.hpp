#pragma once

#include "linalg/eig/job.hpp"
#include "shoal/plan.hpp"

namespace shoal::eig {

/// Fills `request` with the problem's options and the caller's operands.
void bind(Request& request, const Problem& problem, const Buffers& buffers);

/// Whether the problem needs Z, or Q, as well as the reduced matrix.
bool needs_vectors(const Problem& problem);
bool has_eigenvectors(const Problem& problem);

/// Places the arrays of one matrix of order 1 or more, with `log_bytes` for the steps of a sweep.
Layout make_layout(const Problem& problem, Residence residence, std::size_t log_bytes,
                   int reduction_entries = 0);

/// Grows a layout, if need be, for the refinement of eigenvectors. That runs last, so it reuses the
/// other arrays' memory.
void make_room_to_refine(Layout& layout, const Problem& problem, bool may_use_workspace);

}  // namespace shoal::eig
