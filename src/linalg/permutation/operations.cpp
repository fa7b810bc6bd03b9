#include "linalg/permutation/operations.hpp"

#include <string>

#include "core/failure.hpp"
#include "linalg/permutation/plan.hpp"

namespace shoal::permutation {
namespace {

void check(const Problem& problem) {
  if (problem.dtype != Dtype::int32) reject(problem, "int32", std::string(name(problem.dtype)));
  if (problem.cols > problem.rows) {
    reject(problem, "at most " + std::to_string(problem.rows) + " pivots",
           std::to_string(problem.cols));
  }
}

Signature pivots_to_permutation_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.indices("pivots", make.n).as(Role::matrix)}, {make.indices("permutation", make.m)}};
}

}  // namespace

constexpr OperationSpec pivots_to_permutation_spec{
    .name = "pivots_to_permutation",
    .c_number = SHOAL_PIVOTS_TO_PERMUTATION,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"size"},
    .check = check,
    .signature = pivots_to_permutation_operands,
    .workspace = no_workspace,
    .routing = Routing::whole,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::permutation
