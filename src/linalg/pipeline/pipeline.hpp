// Plans and launches the kernels of linalg/pipeline/jobs.hpp.
#pragma once

#include "linalg/blocked/schedule.hpp"

namespace shoal::pipeline {

using blocked::Matrices;

enum class Method : std::uint8_t { lu, qr };

/// Whether the batch is so large that a block for each matrix's narrow LU panel fills the GPU.
bool is_crowded(const blocked::Schedule& schedule);

/// The most columns that one launch should factor, with so many rows. 0 if it cannot, or if narrow
/// panels with a block each are faster.
int panel_width(const blocked::Schedule& schedule, Method method, Dtype dtype, int rows);

/// Factors `a` in place, as getrf or geqrf does. `steps` gets the 0-based pivots, or tau.
void factor(const blocked::Schedule& schedule, Method method, const Matrices& a,
            const Matrices& steps, blocked::Scratch scratch);
std::size_t scratch_for(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                        std::int64_t cols);

}  // namespace shoal::pipeline
