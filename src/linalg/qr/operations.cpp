#include "linalg/qr/operations.hpp"

#include <algorithm>
#include <string>

#include "core/failure.hpp"
#include "linalg/magma/plan.hpp"
#include "linalg/qr/lapack_route.hpp"
#include "linalg/qr/plan.hpp"
#include "linalg/qr/vendor_route.hpp"

namespace shoal::qr {
namespace {

Plan plan_magma(const Problem& problem, Device device) {
  return magma::plan(problem, device, lapack_solver);
}

void check_qr(const Problem& problem) {
  if (problem.options.pinned && !problem.options.pivoting)
    reject(problem, "pivoting with pinned columns", "none");
  expect_dense(problem);
}

void check_reflectors(const Problem& problem) {
  expect_dense(problem);
  const std::int64_t shorter = std::min(problem.rows, problem.cols);
  if (problem.reflectors < 0 || problem.reflectors > shorter) {
    reject(problem, "0 to " + std::to_string(shorter) + " entries in tau",
           std::to_string(problem.reflectors));
  }
}

void check_householder_product(const Problem& problem) {
  if (problem.rows < problem.cols)
    reject(problem, "no more columns than rows", shape_text(problem));
  check_reflectors(problem);
}

Operand given_tau(const Problem& problem) {
  return OperandMaker(problem).vector("tau", problem.reflectors).as(Role::reflector_scalars);
}

Signature qr_operands(const Problem& problem) {
  const OperandMaker make(problem);
  const Options& options = problem.options;
  const Operand pinned = make.indices("pinned", make.n).when(options.pinned);
  const Operand p = make.indices("p", make.n).when(options.pivoting);
  if (options.packed)
    return {{make.a(), pinned}, {make.like_a("packed"), make.vector("tau", make.k), p}};
  const std::int64_t inner = options.full && options.vectors ? make.m : make.k;
  return {
      {make.a(), pinned},
      {make.matrix("q", make.m, inner).when(options.vectors), make.matrix("r", inner, make.n), p}};
}

Signature householder_product_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("packed"), given_tau(problem)}, {make.like_a("q")}};
}

Signature apply_q_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("packed"), given_tau(problem), make.b("c")}, {make.like_b("product")}};
}

}  // namespace

constexpr OperationSpec qr_spec{
    .name = "qr",
    .c_number = SHOAL_QR,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"vectors", "packed", "full", "pivoting", "pinned"},
    .check = check_qr,
    .signature = qr_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {plan_magma, [](const Problem& problem) { return problem.options.pivoting; }},
};

constexpr OperationSpec householder_product_spec{
    .name = "householder_product",
    .c_number = SHOAL_HOUSEHOLDER_PRODUCT,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"reflectors"},
    .check = check_householder_product,
    .signature = householder_product_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec apply_q_spec{
    .name = "apply_q",
    .c_number = SHOAL_APPLY_Q,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"right", "transpose", "conjugate", "right_hand_sides", "reflectors"},
    .check = check_reflectors,
    .signature = apply_q_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

}  // namespace shoal::qr
