#include "linalg/tridiagonal_solve/operations.hpp"

#include "core/failure.hpp"
#include "linalg/tridiagonal_solve/plan.hpp"

namespace shoal::tridiagonal_solve {
namespace {

/// A system may be longer than a dense matrix's side.
void check(const Problem& problem) {
  expect_scalar_dtype(problem);
  if (problem.rows != problem.cols) reject(problem, "a square matrix", shape_text(problem));
}

Signature tridiagonal_solve_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.vector("dl", make.n).as(Role::matrix), make.vector("d", make.n),
           make.vector("du", make.n), make.b()},
          {make.like_b("x")}};
}

}  // namespace

constexpr OperationSpec tridiagonal_solve_spec{
    .name = "tridiagonal_solve",
    .c_number = SHOAL_TRIDIAGONAL_SOLVE,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"perturb_singular", "right_hand_sides"},
    .check = check,
    .signature = tridiagonal_solve_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::tridiagonal_solve
