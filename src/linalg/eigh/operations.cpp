#include "linalg/eigh/operations.hpp"

#include "linalg/eigh/lapack_route.hpp"
#include "linalg/eigh/plan.hpp"
#include "linalg/eigh/vendor_route.hpp"

namespace shoal::eigh {
namespace {

Signature eigh_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()},
          {make.vector("w", make.n).of(make.real), make.like_a("v").when(make.options.vectors)}};
}

}  // namespace

constexpr OperationSpec eigh_spec{
    .name = "eigh",
    .c_number = SHOAL_EIGH,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"vectors", "upper"},
    .check = expect_square,
    .signature = eigh_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {plan_lapack, eigh_svd::lapack_is_faster},
    .vendor = {plan_vendor, eigh_svd::vendor_eigh_is_faster},
    .magma = {},
};

}  // namespace shoal::eigh
