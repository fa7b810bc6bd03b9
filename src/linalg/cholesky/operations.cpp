#include "linalg/cholesky/operations.hpp"

#include "linalg/cholesky/lapack_route.hpp"
#include "linalg/cholesky/plan.hpp"
#include "linalg/cholesky/vendor_route.hpp"
#include "linalg/lapack/substitution.hpp"
#include "linalg/lu/plan.hpp"
#include "linalg/lu/vendor_route.hpp"

namespace shoal::cholesky {
namespace {

Signature cholesky_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()}, {make.like_a("factor")}};
}

Signature cho_solve_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("factor"), make.b()}, {make.like_b("x")}};
}

}  // namespace

constexpr OperationSpec cholesky_spec{
    .name = "cholesky",
    .c_number = SHOAL_CHOLESKY,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"upper", "partial"},
    .check = expect_square,
    .signature = cholesky_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec cho_solve_spec{
    .name = "cho_solve",
    .c_number = SHOAL_CHO_SOLVE,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"upper", "right_hand_sides"},
    .check = expect_square,
    .signature = cho_solve_operands,
    .workspace = lu::workspace_per_matrix,
    .routing = Routing::whole,
    .native = lu::plan,
    .lapack = {lapack::plan_substitution, lu::lapack_is_faster},
    .vendor = {lu::plan_vendor, lu::vendor_substitution_is_faster},
    .magma = {},
};

}  // namespace shoal::cholesky
