// What the results of eig, Schur and Hessenberg must satisfy.
#pragma once

#include "support/batch.hpp"

namespace shoal::test {

/// Residuals and loss of orthogonality, in units of n * eps * norm, stay below this.
inline constexpr double accuracy_bound = 30;

/// Expects `result` to be a solution of the problem for the matrix `a`, in the promised form.
void expect_solution(const Problem& problem, const Matrix& a, const Result& result);

/// The greatest distance from a value in one column to its partner in the other.
double spectrum_distance(const Matrix& w, const Matrix& expected);

}  // namespace shoal::test
