#include "linalg/dense_matmul/operations.hpp"

#include "linalg/blocked/product.hpp"

namespace shoal::dense_matmul {
namespace {

Signature operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a(), make.matrix("x", make.n, make.sides).as(Role::right_hand_sides)},
          {make.matrix("y", make.m, make.sides)}};
}

Plan plan(const Problem& problem, Device device) {
  const auto steps = [problem](const blocked::Schedule& schedule, const Buffers& buffers,
                               const blocked::Scratch&) {
    const auto matrices = [&](const auto& operand, std::int64_t rows, std::int64_t cols) {
      return blocked::matrices_of(operand, problem.dtype, rows, cols);
    };
    multiply(schedule, 1, matrices(buffers.inputs[0], problem.rows, problem.cols),
             matrices(buffers.inputs[1], problem.cols, problem.right_hand_sides), 0,
             matrices(buffers.outputs[0], problem.rows, problem.right_hand_sides));
  };
  return blocked::plan_of(problem, device, {}, "product", 0, steps);
}

}  // namespace

constexpr OperationSpec dense_matmul_spec{
    .name = "dense_matmul",
    .c_number = SHOAL_DENSE_MATMUL,
    .domain = Domain::dense,
    .has_info = false,
    .options = {"right_hand_sides"},
    .check = expect_scalar_dtype,
    .signature = operands,
    .workspace = no_workspace,
    .routing = Routing::native_only,
    .native = plan,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::dense_matmul
