#include "linalg/tridiagonal_form/operations.hpp"

#include "linalg/tridiagonal_form/plan.hpp"

namespace shoal::tridiagonal_form {
namespace {

Signature tridiagonal_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()},
          {make.like_a("packed"), make.vector("d", make.n).of(make.real),
           make.vector("e", make.below).of(make.real), make.vector("tau", make.below)}};
}

}  // namespace

constexpr OperationSpec tridiagonal_spec{
    .name = "tridiagonal",
    .c_number = SHOAL_TRIDIAGONAL,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"upper"},
    .check = expect_square,
    .signature = tridiagonal_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::tridiagonal_form
