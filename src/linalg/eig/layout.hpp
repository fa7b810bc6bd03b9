#pragma once

#include "linalg/eig/job.hpp"
#include "shoal/plan.hpp"

namespace shoal::eig {

void bind(Request& request, const Problem& problem, const Buffers& buffers);

/// Whether the problem needs Z, or Q, as well as the reduced matrix.
bool needs_vectors(const Problem& problem);

/// Places the arrays of one matrix of order 1 or more, with `log_bytes` for the steps of a sweep.
Layout make_layout(const Problem& problem, Residence residence, std::size_t log_bytes);

}  // namespace shoal::eig
