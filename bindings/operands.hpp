// Both front ends are handed arrays. This reads a problem's sizes from their dimensions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/error.hpp"
#include "shoal/problem.hpp"

namespace shoal::bindings {

using Dimensions = std::vector<std::int64_t>;

[[noreturn]] inline void refuse(Operation operation, const std::string& why) {
  throw Error(Status::invalid_argument, std::string(name(operation)) + ": " + why);
}

inline Dimensions dimensions_of(const OperandShape& shape) {
  Dimensions dimensions{shape.rows, shape.cols};
  dimensions.resize(shape.rank);
  return dimensions;
}

/// The inputs of an empty problem: no size changes their names and ranks, or which are indices.
inline std::vector<OperandShape> inputs_of(Operation operation, const Options& options) {
  const bool permutes = operation == Operation::pivots_to_permutation;
  return input_shapes({.operation = operation,
                       .dtype = permutes ? Dtype::int32 : Dtype::float64,
                       .options = options});
}

inline bool is_right_hand_side(Operation operation, const OperandShape& input) {
  return operation != Operation::generalized_eigh && (input.name == "b" || input.name == "c");
}

inline void check_share(const Problem& problem, const std::vector<OperandShape>& inputs,
                        std::size_t index, const Dimensions& share) {
  const Dimensions expected = dimensions_of(inputs[index]);
  for (std::size_t axis = 0; axis < expected.size(); ++axis) {
    if (share.at(axis) == expected[axis]) continue;
    const std::string lines = axis == 0 ? " rows" : " columns";
    refuse(problem.operation,
           "expected " + std::string(inputs[index].name) + " to have " +
               std::to_string(expected[axis]) + (expected.size() == 1 ? " entries" : lines) +
               ", since " + std::string(inputs[0].name) + " is " + std::to_string(problem.rows) +
               "x" + std::to_string(problem.cols) + ", got " + std::to_string(share[axis]));
  }
}

/// Sets every size but the batch from one matrix's share of each input, and throws unless the
/// shares agree. A permutation's size is no input's: by default it is the number of pivots.
inline void read_sizes(Problem& problem, const std::vector<Dimensions>& shares,
                       std::optional<std::int64_t> permutation_size) {
  problem.rows = permutation_size.value_or(shares.at(0).at(0));
  problem.cols = shares[0].back();
  const std::vector<OperandShape> kinds = inputs_of(problem.operation, problem.options);
  for (std::size_t i = 1; i < kinds.size(); ++i) {
    if (kinds[i].name == "tau") problem.reflectors = shares.at(i).at(0);
    if (is_right_hand_side(problem.operation, kinds[i])) {
      problem.right_hand_sides = shares.at(i).at(problem.options.right ? 0 : 1);
    }
  }
  const std::vector<OperandShape> inputs = input_shapes(problem);
  for (std::size_t i = 1; i < inputs.size(); ++i) check_share(problem, inputs, i, shares.at(i));
}

}  // namespace shoal::bindings
