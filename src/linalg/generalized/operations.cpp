#include "linalg/generalized/operations.hpp"

#include "linalg/eigh_svd/tuning.hpp"
#include "linalg/generalized/plan.hpp"
#include "linalg/vendor/crossovers.hpp"

namespace shoal::generalized {
namespace {

bool vendor_is_faster(const Problem& problem) {
  using enum vendor::Work;
  return wins(problem, cholesky) || wins(problem, many_sides) || wins(problem, eigh);
}

Signature generalized_eigh_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a(), make.like_a("b")},
          {make.vector("w", make.n).of(make.real), make.like_a("v").when(make.options.vectors),
           make.like_a("l").as(Role::intermediate), make.like_a("reduced").as(Role::intermediate)}};
}

}  // namespace

constexpr OperationSpec generalized_eigh_spec{
    .name = "generalized_eigh",
    .c_number = SHOAL_GENERALIZED_EIGH,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"vectors", "upper"},
    .check = expect_square,
    .signature = generalized_eigh_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::by_stages,
    .native = plan,
    .lapack = {.is_faster = eigh_svd::lapack_is_faster},
    .vendor = {.is_faster = vendor_is_faster},
    .magma = {},
};

}  // namespace shoal::generalized
