// For front ends that are handed arrays: reads a problem from their dimensions and from a call's
// named parameters. `read(name, value)` sets a value, and returns true, if the call names it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/c_numbers.hpp"
#include "api/parameters.hpp"
#include "api/registry.hpp"
#include "shoal/error.hpp"

namespace shoal {

using Dimensions = std::vector<std::int64_t>;

[[noreturn]] inline void refuse(Operation operation, const std::string& why) {
  throw Error(Status::invalid_argument, std::string(name(operation)) + ": " + why);
}

inline Dimensions dimensions_of(const OperandShape& shape) {
  Dimensions dimensions{shape.rows, shape.cols};
  dimensions.resize(shape.rank);
  return dimensions;
}

/// Each throws Error if nothing has that name.
Operation operation_named(std::string_view text);

template <class Enum, std::size_t Count>
Enum named(const Numbered<Enum> (&choices)[Count], std::string_view text) {
  for (const Numbered<Enum>& choice : choices) {
    if (name(choice.value) == text) return choice.value;
  }
  throw Error(Status::invalid_argument, "unknown name '" + std::string(text) + "'");
}

/// Sets the options, real parameters, dtypes and offset that the call names.
template <class Read>
void read_parameters(Problem& problem, const Read& read) {
  for (const Flag& flag : flags) read(flag.name, problem.options.*flag.member);
  for (const RealParameter& real : real_parameters) {
    if (double value = 0; read(real.name, value)) real.set(problem, value);
  }
  if (std::string_view text; read("dtype", text)) problem.dtype = named(dtypes, text);
  if (std::string_view text; read("index_dtype", text)) problem.index_dtype = named(dtypes, text);
  read("offset", problem.offset);
}

/// The operands of a problem whose sizes have not been read: their names, ranks, dtypes and roles.
inline Signature unsized_signature(const Problem& problem) {
  return spec_of(problem.operation).signature(problem);
}

/// Sets the sizes that the inputs' roles give. `core_dims` has each input's dimensions without
/// those of the batch.
void read_roles(Problem& problem, const std::vector<Dimensions>& core_dims);

/// Throws Error unless the problem is valid, and its inputs have these core dimensions.
void check_core_dims(const Problem& problem, const std::vector<Dimensions>& core_dims);

/// Sets all sizes but the batch, and checks them.
template <class Read>
void read_sizes(Problem& problem, const std::vector<Dimensions>& core_dims, const Read& read) {
  read_roles(problem, core_dims);
  for (const SizeParameter& size : size_parameters) {
    if (spec_of(problem.operation).takes(size.name)) read(size.name, problem.*size.member);
  }
  check_core_dims(problem, core_dims);
}

}  // namespace shoal
