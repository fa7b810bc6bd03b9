#include "linalg/lu/operations.hpp"

#include "linalg/lapack/substitution.hpp"
#include "linalg/lu/lapack_route.hpp"
#include "linalg/lu/plan.hpp"
#include "linalg/lu/vendor_route.hpp"

namespace shoal::lu {
namespace {

Operand lu_of(const OperandMaker& make) { return make.like_a("lu").when(make.options.factors); }

Operand pivots_of(const OperandMaker& make) {
  return make.indices("pivots", make.k).when(make.options.factors);
}

Signature lu_factor_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()},
          {make.like_a("lu"), make.indices("pivots", make.k),
           make.indices("permutation", make.m).when(make.options.permutation)}};
}

Signature lu_solve_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("lu"), make.indices("pivots", make.k), make.b()}, {make.like_b("x")}};
}

Signature solve_triangular_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a(), make.b()}, {make.like_b("x")}};
}

Signature solve_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a(), make.b()}, {make.like_b("x"), lu_of(make), pivots_of(make)}};
}

Signature inv_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()}, {make.like_a("x"), lu_of(make), pivots_of(make)}};
}

Signature det_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()}, {make.scalar("det"), lu_of(make), pivots_of(make)}};
}

Signature slogdet_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {
      {make.a()},
      {make.scalar("sign"), make.scalar("logabsdet").of(make.real), lu_of(make), pivots_of(make)}};
}

}  // namespace

constexpr OperationSpec lu_factor_spec{
    .name = "lu_factor",
    .c_number = SHOAL_LU_FACTOR,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"permutation", "from_one"},
    .check = expect_dense,
    .signature = lu_factor_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec lu_solve_spec{
    .name = "lu_solve",
    .c_number = SHOAL_LU_SOLVE,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"transpose", "conjugate", "from_one", "right_hand_sides"},
    .check = expect_square,
    .signature = lu_solve_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {lapack::plan_substitution, lapack_is_faster},
    .vendor = {plan_vendor, vendor_substitution_is_faster},
    .magma = {},
};

constexpr OperationSpec solve_triangular_spec{
    .name = "solve_triangular",
    .c_number = SHOAL_SOLVE_TRIANGULAR,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"upper", "right", "transpose", "conjugate", "unit_diagonal", "right_hand_sides"},
    .check = expect_square,
    .signature = solve_triangular_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {lapack::plan_substitution, lapack_is_faster},
    .vendor = {plan_vendor, vendor_substitution_is_faster},
    .magma = {},
};

constexpr OperationSpec solve_spec{
    .name = "solve",
    .c_number = SHOAL_SOLVE,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"factors", "from_one", "right_hand_sides"},
    .check = expect_square,
    .signature = solve_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec inv_spec{
    .name = "inv",
    .c_number = SHOAL_INV,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"factors", "from_one"},
    .check = expect_square,
    .signature = inv_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec det_spec{
    .name = "det",
    .c_number = SHOAL_DET,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"factors", "from_one"},
    .check = expect_square,
    .signature = det_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec slogdet_spec{
    .name = "slogdet",
    .c_number = SHOAL_SLOGDET,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"factors", "from_one"},
    .check = expect_square,
    .signature = slogdet_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

}  // namespace shoal::lu
