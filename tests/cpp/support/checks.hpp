// What the results of each operation must satisfy.
#pragma once

#include <string>

#include "support/batch.hpp"

namespace shoal::test {

/// Residuals and loss of orthogonality, in units of n * eps * norm, stay below this.
inline constexpr double accuracy_bound = 30;

/// The operation, dtype, shape and options, for a failure's message.
std::string describe(const Problem& problem);
std::string describe(const Placement& placement);

/// Expects the first entry of each column that ties for the largest to be real and positive.
void expect_phases(const Matrix& v, Dtype dtype);

/// Expects `result` to be a solution of the problem for the matrix `a`, in the promised form.
void expect_solution(const Problem& problem, const Matrix& a, const Result& result);

/// Expects NaN in every part of every output, and `info` to say why.
void expect_failure(const Problem& problem, const Result& result, std::int32_t info);

/// Expects two columns of values of `a` to agree entry by entry, as closely as each is promised.
void expect_same_values(const Matrix& a, Dtype dtype, const Matrix& first, const Matrix& second);

/// The greatest distance from a value in one column to its partner in the other.
double spectrum_distance(const Matrix& w, const Matrix& expected);

}  // namespace shoal::test
