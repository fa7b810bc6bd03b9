// The last step of an iteration on large matrices: see linalg/blocked/screening.hpp for the first.
// The outputs of a matrix that has failed are all NaN.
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

/// What `finish_vectors` needs for each matrix, with at most so many columns on a side.
std::size_t finish_scratch(Dtype dtype, std::int64_t cols);

/// Gives each column unit length, and its phase (team/phase.hpp). The same column of
/// `partners`, if there is one, gets unit length and the same phase. The square of a length must be
/// a normal number.
void finish_vectors(const Schedule& schedule, const Record& record, const Result& vectors,
                    Scratch scratch, const Result& partners = {}, const Matrices& order = {});

}  // namespace shoal::blocked
