// The operands of the sparse operations, and what makes their problems valid.
#include "sparse/shapes.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "core/failure.hpp"

namespace shoal::sparse {
namespace {

void check(const Problem& problem) {
  expect_dtype(problem, "indices", problem.index_dtype, {Dtype::int32, Dtype::int64});
  if (is_integer(problem.dtype) && problem.operation != Operation::csr_tocoo) {
    reject(problem, "floating-point values", std::string(name(problem.dtype)));
  }
  const std::int64_t most = problem.index_dtype == Dtype::int32
                                ? std::numeric_limits<std::int32_t>::max()
                                : std::int64_t{1} << 54;
  if (std::max({problem.rows, problem.cols, problem.entries}) > most) {
    reject(problem,
           "at most " + std::to_string(most) + " rows, columns and entries with indices of " +
               std::string(name(problem.index_dtype)),
           shape_text(problem) + " with " + std::to_string(problem.entries) + " entries");
  }
}

}  // namespace

Signature signature(const Problem& problem) {
  check(problem);
  const auto indices = [&](std::string_view name, std::int64_t length) {
    return OperandShape{name, problem.index_dtype, 1, length, 1};
  };
  const auto dense = [&](std::string_view name, std::int64_t rows, std::int64_t cols) {
    return OperandShape{name, problem.dtype, 2, rows, cols};
  };
  const OperandShape data{"data", problem.dtype, 1, problem.entries, 1};
  const OperandShape col = indices("col", problem.entries);
  const OperandShape row = indices("row", problem.entries);
  const OperandShape columns = indices("indices", problem.entries);
  const OperandShape indptr = indices("indptr", problem.rows + 1);
  const OperandShape count{"count", problem.index_dtype, 0, 1, 1};
  const OperandShape a = dense("a", problem.rows, problem.cols);
  const bool transpose = problem.options.transpose;
  const OperandShape x = dense("x", transpose ? a.rows : a.cols, problem.right_hand_sides);
  const OperandShape y = dense("y", transpose ? a.cols : a.rows, problem.right_hand_sides);

  switch (problem.operation) {
    case Operation::csr_matmul:
      return {{data, columns, indptr, x}, {y}};
    case Operation::coo_matmul:
      return {{data, row, col, x}, {y}};
    case Operation::csr_todense:
      return {{data, columns, indptr}, {a}};
    case Operation::coo_todense:
      return {{data, row, col}, {a}};
    case Operation::csr_fromdense:
      return {{a}, {data, columns, indptr, count}};
    case Operation::coo_fromdense:
      return {{a}, {data, row, col, count}};
    case Operation::csr_tocoo:
      return {{indptr}, {row}};
    default:
      return {{data, row, col}, {data, columns, indptr}};
  }
}

}  // namespace shoal::sparse
