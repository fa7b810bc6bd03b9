#include "linalg/svd/operations.hpp"

#include "linalg/svd/lapack_route.hpp"
#include "linalg/svd/plan.hpp"
#include "linalg/svd/vendor_route.hpp"

namespace shoal::svd {
namespace {

Signature svd_operands(const Problem& problem) {
  const OperandMaker make(problem);
  const Options& options = problem.options;
  const Operand u = make.matrix("u", make.m, options.full ? make.m : make.k);
  const Operand vh = make.matrix("vh", options.full ? make.n : make.k, make.n);
  return {
      {make.a()},
      {u.when(options.vectors), make.vector("s", make.k).of(make.real), vh.when(options.vectors)}};
}

}  // namespace

constexpr OperationSpec svd_spec{
    .name = "svd",
    .c_number = SHOAL_SVD,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"vectors", "full"},
    .check = expect_dense,
    .signature = svd_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, eigh_svd::lapack_is_faster},
    .vendor = {plan_vendor, eigh_svd::vendor_svd_is_faster},
    .magma = {},
};

}  // namespace shoal::svd
