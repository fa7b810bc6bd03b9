#include "linalg/eigh_cotangent/operations.hpp"

#include "linalg/eigh_cotangent/plan.hpp"

namespace shoal::eigh_cotangent {
namespace {

Signature eigh_cotangent_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("v"), make.vector("w", make.n), make.vector("gw", make.n), make.like_a("gv"),
           make.like_a("projected")},
          {make.like_a("inner")}};
}

}  // namespace

constexpr OperationSpec eigh_cotangent_spec{
    .name = "eigh_cotangent",
    .c_number = SHOAL_EIGH_COTANGENT,
    .domain = Domain::dense,
    .has_info = true,
    .options = {},
    .check = expect_square,
    .signature = eigh_cotangent_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::eigh_cotangent
