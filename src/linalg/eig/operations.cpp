#include "linalg/eig/operations.hpp"

#include "linalg/eig/lapack_route.hpp"
#include "linalg/eig/plan.hpp"
#include "linalg/eig/vendor_route.hpp"
#include "linalg/magma/plan.hpp"

namespace shoal::eig {
namespace {

Plan plan_magma(const Problem& problem, Device device) {
  return magma::plan(problem, device, lapack_solver);
}

Signature eig_operands(const Problem& problem) {
  const OperandMaker make(problem);
  const Operand vl = make.like_a("vl").of(make.complex).when(make.options.left);
  const Operand vr = make.like_a("vr").of(make.complex).when(make.options.vectors);
  return {{make.a()}, {make.vector("w", make.n).of(make.complex), vl, vr}};
}

Signature schur_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()}, {make.like_a("t"), make.like_a("z").when(make.options.vectors)}};
}

Signature hessenberg_operands(const Problem& problem) {
  const OperandMaker make(problem);
  if (make.options.packed)
    return {{make.a()}, {make.like_a("packed"), make.vector("tau", make.below)}};
  return {{make.a()}, {make.like_a("h"), make.like_a("q").when(make.options.vectors)}};
}

}  // namespace

constexpr OperationSpec eig_spec{
    .name = "eig",
    .c_number = SHOAL_EIG,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"vectors", "left"},
    .check = expect_square,
    .signature = eig_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {plan_magma, [](const Problem&) { return true; }},
};

constexpr OperationSpec schur_spec{
    .name = "schur",
    .c_number = SHOAL_SCHUR,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"vectors"},
    .check = expect_square,
    .signature = schur_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec hessenberg_spec{
    .name = "hessenberg",
    .c_number = SHOAL_HESSENBERG,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"vectors", "packed"},
    .check = expect_square,
    .signature = hessenberg_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::eig
