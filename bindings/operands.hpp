// Both front ends are handed arrays. This reads a problem from their dimensions and a call's
// named parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/error.hpp"
#include "shoal/problem.hpp"
#include "vocabulary.hpp"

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

/// Sets what no array's dimensions tell. `read(name, value)` sets a value if the call names it.
template <class Read>
void read_parameters(Problem& problem, const Read& read) {
  for (const Flag& flag : flags) read(flag.name, problem.options.*flag.member);
  if (double rtol = 0; read("rtol", rtol)) problem.rtol = rtol;
  if (std::string_view text; read("dtype", text)) problem.dtype = parse(dtypes, text);
  if (std::string_view text; read("index_dtype", text)) problem.index_dtype = parse(dtypes, text);
  if (is_sparse(problem.operation)) {
    read("rows", problem.rows);
    read("cols", problem.cols);
  }
  read("entries", problem.entries);
  read("offset", problem.offset);
  read("minval", problem.minval);
  read("maxval", problem.maxval);
}

/// The inputs of the problem once it is emptied: no size changes their names, ranks or dtypes.
inline std::vector<OperandShape> inputs_of(Problem problem) {
  problem.rows = problem.cols = problem.entries = 0;
  return input_shapes(problem);
}

inline bool is_right_hand_side(Operation operation, const OperandShape& input) {
  return operation != Operation::generalized_eigh &&
         (input.name == "b" || input.name == "c" || input.name == "x");
}

/// Why the other inputs have the sizes that they have.
inline std::string reason_for_sizes(const Problem& problem, const OperandShape& first) {
  const std::string sides = std::to_string(problem.rows) + "x" + std::to_string(problem.cols);
  if (is_random(problem.operation)) return "";
  if (is_sparse(problem.operation)) {
    return ", since the matrix is " + sides + " with " + std::to_string(problem.entries) +
           " stored";
  }
  return ", since " + std::string(first.name) +
         (first.rank == 1 ? " has " + std::to_string(first.rows) : " is " + sides);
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
               reason_for_sizes(problem, inputs[0]) + ", got " + std::to_string(share[axis]));
  }
}

/// Sets the other sizes, but for the batch, from one matrix's share of each input. Throws unless
/// the shares agree. A permutation's size is no input's: by default it is the number of pivots.
template <class Read>
void read_sizes(Problem& problem, const std::vector<Dimensions>& shares, const Read& read) {
  const std::vector<OperandShape> kinds = inputs_of(problem);
  const Dimensions& first = shares.at(0);
  if (kinds[0].name == "data") {
    problem.entries = first.at(0);
  } else if (kinds[0].name != "indptr" && !is_random(problem.operation)) {
    problem.rows = first.at(0);
    problem.cols = first.back();
  }
  if (problem.operation == Operation::pivots_to_permutation) read("size", problem.rows);
  for (std::size_t i = 1; i < kinds.size(); ++i) {
    if (kinds[i].name == "tau") problem.reflectors = shares.at(i).at(0);
    if (is_right_hand_side(problem.operation, kinds[i])) {
      problem.right_hand_sides = shares.at(i).at(problem.options.right ? 0 : 1);
    }
  }
  const std::vector<OperandShape> inputs = input_shapes(problem);
  for (std::size_t i = 0; i < inputs.size(); ++i) check_share(problem, inputs, i, shares.at(i));
}

}  // namespace shoal::bindings
