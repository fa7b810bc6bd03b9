// The last step of the eigenvalue and singular value routes for large matrices: unscale, reorder,
// normalize and store. linalg/blocked/screening.hpp has the first. A failed matrix gets all NaN.
//
// An `order` is a column of int32: the output's k-th value or vector is the one computed at
// `order[k]`. Those past its end, and so all if it is empty, keep their places.
#pragma once

#include "linalg/blocked/finish_job.hpp"
#include "linalg/blocked/schedule.hpp"

namespace shoal::blocked {

/// Undoes the scaling of a column of values, and writes `info` unless it is null.
void finish_values(const Schedule& schedule, const Record& record, const Result& values,
                   std::int32_t* info, const Matrices& order = {});

/// The scratch bytes per matrix of `finish_vectors`, for at most `cols` vectors and as many
/// partners.
std::size_t finish_scratch(Dtype dtype, std::int64_t cols);

/// Stores each column with unit norm and its standard phase (team/phase.hpp). The same column of
/// `partners`, if any, gets unit norm and the same phase factor. Squared norms must be normal
/// numbers.
void finish_vectors(const Schedule& schedule, const Record& record, const Result& vectors,
                    Scratch scratch, const Result& partners = {}, const Matrices& order = {});

}  // namespace shoal::blocked
