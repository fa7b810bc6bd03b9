#include "linalg/ldl/operations.hpp"

#include "linalg/ldl/lapack_route.hpp"
#include "linalg/ldl/plan.hpp"
#include "linalg/ldl/tuning.hpp"

namespace shoal::ldl {
namespace {

Signature ldl_factor_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()}, {make.like_a("ld"), make.indices("pivots", make.k)}};
}

Signature ldl_solve_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("ld"), make.indices("pivots", make.k), make.b()}, {make.like_b("x")}};
}

}  // namespace

constexpr OperationSpec ldl_factor_spec{
    .name = "ldl_factor",
    .c_number = SHOAL_LDL_FACTOR,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"hermitian"},
    .check = expect_square,
    .signature = ldl_factor_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec ldl_solve_spec{
    .name = "ldl_solve",
    .c_number = SHOAL_LDL_SOLVE,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"hermitian", "right_hand_sides"},
    .check = expect_square,
    .signature = ldl_solve_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::ldl
