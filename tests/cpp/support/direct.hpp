// Problems, inputs and checks for Cholesky, LU, QR, and the solves and products with their factors.
#pragma once

#include <vector>

#include "support/batch.hpp"

namespace shoal::test {

inline constexpr Operation direct_operations[] = {
    Operation::qr,        Operation::householder_product,
    Operation::apply_q,   Operation::cholesky,
    Operation::cho_solve, Operation::lu_factor,
    Operation::lu_solve,  Operation::solve_triangular,
    Operation::solve,     Operation::inv,
    Operation::det,       Operation::slogdet};

bool takes_right_hand_sides(Operation operation);
bool takes_reflectors(Operation operation);
bool takes_any_shape(Operation operation);

/// Every combination of the operation's options.
std::vector<Options> every_option(Operation operation);

/// A problem of one matrix, with as many of the sides and reflectors as the operation takes.
Problem direct_problem(Operation operation, Dtype dtype, std::int64_t rows, std::int64_t cols,
                       const Options& options, std::int64_t sides);

/// Inputs that are representable in the dtype, with NaN wherever they must not be read.
Case random_case(const Problem& problem, unsigned seed);

/// The same, with one case of each family that is hard for the operation. Some must fail.
std::vector<Case> hard_cases(const Problem& problem);

/// Expects the right result for inputs that are finite where they are read, or the right failure.
void expect_direct_result(const Problem& problem, const Case& given, const Result& result);

/// The part of that for qr, householder_product and apply_q.
void expect_qr_result(const Problem& problem, const Case& given, const Result& result);

/// A column of int32.
std::vector<int> indices(const Matrix& column);

/// The order of 0, 1, 2... after entry k has changed places with entry `swaps[k]`, if there is one.
std::vector<int> after_swaps(const std::vector<int>& swaps, int size);

bool is_permutation(const std::vector<int>& order);

}  // namespace shoal::test
