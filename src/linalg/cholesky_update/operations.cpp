#include "linalg/cholesky_update/operations.hpp"

#include "linalg/cholesky_update/plan.hpp"

namespace shoal::cholesky_update {
namespace {

Signature cholesky_update_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("r"), make.vector("w", make.n)}, {make.like_a("factor")}};
}

}  // namespace

constexpr OperationSpec cholesky_update_spec{
    .name = "cholesky_update",
    .c_number = SHOAL_CHOLESKY_UPDATE,
    .domain = Domain::dense,
    .has_info = true,
    .options = {},
    .check = expect_square,
    .signature = cholesky_update_operands,
    .workspace = no_workspace,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::cholesky_update
