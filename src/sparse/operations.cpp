#include "sparse/operations.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "core/failure.hpp"
#include "sparse/plan.hpp"

namespace shoal::sparse {
namespace {

void check_indices(const Problem& problem) {
  expect_dtype(problem, "indices", problem.index_dtype, {Dtype::int32, Dtype::int64});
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

void check(const Problem& problem) {
  check_indices(problem);
  if (is_integer(problem.dtype))
    reject(problem, "floating-point values", std::string(name(problem.dtype)));
}

/// Every array that a sparse operation may read or write.
struct Parts {
  Operand data;
  Operand row;
  Operand col;
  Operand indices;
  Operand indptr;
  Operand count;
  Operand a;
  Operand x;
  Operand y;

  explicit Parts(const Problem& problem) {
    const OperandMaker make(problem);
    const auto index = [&](std::string_view name, std::int64_t length) {
      return make.vector(name, length).of(problem.index_dtype);
    };
    data = make.vector("data", problem.entries).as(Role::stored_entries);
    row = index("row", problem.entries);
    col = index("col", problem.entries);
    indices = index("indices", problem.entries);
    indptr = index("indptr", make.m + 1);
    count = make.scalar("count").of(problem.index_dtype);
    a = make.a();
    const bool transpose = problem.options.transpose;
    x = make.matrix("x", transpose ? make.m : make.n, make.sides).as(Role::right_hand_sides);
    y = make.matrix("y", transpose ? make.n : make.m, make.sides);
  }
};

Signature csr_matmul_operands(const Problem& problem) {
  const Parts parts(problem);
  return {{parts.data, parts.indices, parts.indptr, parts.x}, {parts.y}};
}

Signature coo_matmul_operands(const Problem& problem) {
  const Parts parts(problem);
  return {{parts.data, parts.row, parts.col, parts.x}, {parts.y}};
}

Signature csr_todense_operands(const Problem& problem) {
  const Parts parts(problem);
  return {{parts.data, parts.indices, parts.indptr}, {parts.a}};
}

Signature coo_todense_operands(const Problem& problem) {
  const Parts parts(problem);
  return {{parts.data, parts.row, parts.col}, {parts.a}};
}

Signature csr_fromdense_operands(const Problem& problem) {
  const Parts parts(problem);
  return {{parts.a}, {parts.data, parts.indices, parts.indptr, parts.count}};
}

Signature coo_fromdense_operands(const Problem& problem) {
  const Parts parts(problem);
  return {{parts.a}, {parts.data, parts.row, parts.col, parts.count}};
}

Signature csr_tocoo_operands(const Problem& problem) {
  const Parts parts(problem);
  return {{parts.indptr}, {parts.row}};
}

Signature coo_tocsr_operands(const Problem& problem) {
  const Parts parts(problem);
  return {{parts.data, parts.row, parts.col}, {parts.data, parts.indices, parts.indptr}};
}

}  // namespace

constexpr OperationSpec csr_matmul_spec{
    .name = "csr_matmul",
    .c_number = SHOAL_CSR_MATMUL,
    .domain = Domain::sparse,
    .has_info = false,
    .options = {"index_dtype", "rows", "cols", "transpose", "deterministic", "right_hand_sides"},
    .check = check,
    .signature = csr_matmul_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec coo_matmul_spec{
    .name = "coo_matmul",
    .c_number = SHOAL_COO_MATMUL,
    .domain = Domain::sparse,
    .has_info = false,
    .options = {"index_dtype", "rows", "cols", "transpose", "deterministic", "right_hand_sides"},
    .check = check,
    .signature = coo_matmul_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec csr_todense_spec{
    .name = "csr_todense",
    .c_number = SHOAL_CSR_TODENSE,
    .domain = Domain::sparse,
    .has_info = false,
    .options = {"index_dtype", "rows", "cols"},
    .check = check,
    .signature = csr_todense_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec coo_todense_spec{
    .name = "coo_todense",
    .c_number = SHOAL_COO_TODENSE,
    .domain = Domain::sparse,
    .has_info = false,
    .options = {"index_dtype", "rows", "cols"},
    .check = check,
    .signature = coo_todense_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec csr_fromdense_spec{
    .name = "csr_fromdense",
    .c_number = SHOAL_CSR_FROMDENSE,
    .domain = Domain::sparse,
    .has_info = false,
    .options = {"index_dtype", "entries"},
    .check = check,
    .signature = csr_fromdense_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec coo_fromdense_spec{
    .name = "coo_fromdense",
    .c_number = SHOAL_COO_FROMDENSE,
    .domain = Domain::sparse,
    .has_info = false,
    .options = {"index_dtype", "entries"},
    .check = check,
    .signature = coo_fromdense_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec csr_tocoo_spec{
    .name = "csr_tocoo",
    .c_number = SHOAL_CSR_TOCOO,
    .domain = Domain::sparse,
    .has_info = false,
    .options = {"index_dtype", "rows", "cols", "entries"},
    .check = check_indices,
    .signature = csr_tocoo_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec coo_tocsr_spec{
    .name = "coo_tocsr",
    .c_number = SHOAL_COO_TOCSR,
    .domain = Domain::sparse,
    .has_info = false,
    .options = {"index_dtype", "rows", "cols"},
    .check = check,
    .signature = coo_tocsr_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::sparse
