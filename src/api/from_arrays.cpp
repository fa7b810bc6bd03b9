#include "api/from_arrays.hpp"

namespace shoal {
namespace {

/// Why the other inputs have the sizes that they have.
std::string reason_for_sizes(const Problem& problem, const OperandShape& first) {
  const std::string sides = std::to_string(problem.rows) + "x" + std::to_string(problem.cols);
  const Domain domain = spec_of(problem.operation).domain;
  if (domain == Domain::random) return "";
  if (domain == Domain::sparse) {
    return ", since the matrix is " + sides + " with " + std::to_string(problem.entries) +
           " stored";
  }
  return ", since " + std::string(first.name) +
         (first.rank == 1 ? " has " + std::to_string(first.rows) : " is " + sides);
}

void check_input(const Problem& problem, const std::vector<OperandShape>& inputs, std::size_t index,
                 const Dimensions& dims) {
  const Dimensions expected = dimensions_of(inputs[index]);
  for (std::size_t axis = 0; axis < expected.size(); ++axis) {
    if (dims.at(axis) == expected[axis]) continue;
    const std::string lines = axis == 0 ? " rows" : " columns";
    refuse(problem.operation,
           "expected " + std::string(inputs[index].name) + " to have " +
               std::to_string(expected[axis]) + (expected.size() == 1 ? " entries" : lines) +
               reason_for_sizes(problem, inputs[0]) + ", got " + std::to_string(dims[axis]));
  }
}

}  // namespace

Operation operation_named(std::string_view text) {
  for (const Operation operation : all_operations()) {
    if (name(operation) == text) return operation;
  }
  throw Error(Status::invalid_argument, "unknown name '" + std::string(text) + "'");
}

void read_roles(Problem& problem, const std::vector<Dimensions>& core_dims) {
  const std::vector<Operand> inputs = unsized_signature(problem).inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Dimensions& dims = core_dims.at(i);
    switch (inputs[i].role) {
      case Role::matrix:
        problem.rows = dims.at(0);
        problem.cols = dims.back();
        break;
      case Role::right_hand_sides:
      case Role::second_matrix:
        problem.right_hand_sides = dims.at(problem.options.right ? 0 : 1);
        break;
      case Role::reflector_scalars:
        problem.reflectors = dims.at(0);
        break;
      case Role::stored_entries:
        problem.entries = dims.at(0);
        break;
      case Role::dependent:
      case Role::intermediate:
        break;
    }
  }
}

void check_core_dims(const Problem& problem, const std::vector<Dimensions>& core_dims) {
  const std::vector<OperandShape> inputs = input_shapes(problem);
  for (std::size_t i = 0; i < inputs.size(); ++i) check_input(problem, inputs, i, core_dims.at(i));
}

}  // namespace shoal
