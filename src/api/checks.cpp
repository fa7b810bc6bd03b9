// The checks that make any problem valid, before those of its own operation.
#include <algorithm>
#include <string>

#include "api/parameters.hpp"
#include "api/registry.hpp"
#include "core/failure.hpp"

namespace shoal {
namespace {

/// So that a kernel can count along any side in 32 bits.
constexpr std::int64_t max_long_side = 1 << 30;

void check_counts(const Problem& problem) {
  if (std::min({problem.batch, problem.rows, problem.cols}) < 0) {
    reject(problem, "sizes that are not negative",
           std::to_string(problem.batch) + " of " + shape_text(problem));
  }
  if (problem.right_hand_sides < 0 || problem.right_hand_sides > max_long_side) {
    reject(problem, "0 to " + std::to_string(max_long_side) + " right-hand sides",
           std::to_string(problem.right_hand_sides));
  }
  if (problem.entries < 0) {
    reject(problem, "a number of entries that is not negative", std::to_string(problem.entries));
  }
}

[[noreturn]] void refuse_option(const Problem& problem, std::string_view option) {
  std::string owners;
  for (const Operation other : all_operations()) {
    if (spec_of(other).takes(option)) (owners += owners.empty() ? "" : ", ") += name(other);
  }
  fail(problem, Status::invalid_argument,
       "the option `" + std::string(option) + "` is for " + owners + " only");
}

void check_options(const Problem& problem, const OperationSpec& spec) {
  const auto check = [&](std::string_view option, bool is_set) {
    if (is_set && !spec.takes(option)) refuse_option(problem, option);
  };
  // `vectors`, the one that is on by default, may have either value for any operation.
  for (const Flag& flag : flags)
    check(flag.name, problem.options.*flag.member && !(Options{}.*flag.member));
  for (const RealParameter& real : real_parameters) check(real.name, real.is_set(problem));
  check("right_hand_sides", problem.right_hand_sides != 0);
  check("reflectors", problem.reflectors != 0);
  check("offset", problem.offset != 0);
}

/// Leaves room for 64-bit byte offsets into any operand or workspace.
void check_extent(const Problem& problem, Domain domain, const OperandShape& shape) {
  const auto at_least_one = [](std::int64_t size) {
    return std::max(static_cast<double>(size), 1.0);
  };
  const auto sides = [&] { return std::to_string(shape.rows) + "x" + std::to_string(shape.cols); };
  if (at_least_one(problem.batch) * at_least_one(shape.rows) * at_least_one(shape.cols) > 0x1p54) {
    reject(problem, "at most 2^54 entries", std::to_string(problem.batch) + " of " + sides());
  }
  if (domain == Domain::dense && !shape.empty() &&
      std::max(shape.rows, shape.cols) > max_long_side) {
    reject(problem, "a longer side of at most " + std::to_string(max_long_side), sides());
  }
}

std::vector<OperandShape> shapes_of(const std::vector<Operand>& operands) {
  return {operands.begin(), operands.end()};
}

}  // namespace

Signature checked_signature(const Problem& problem) {
  const OperationSpec& spec = spec_of(problem.operation);
  check_counts(problem);
  check_options(problem, spec);
  spec.check(problem);
  Signature signature = spec.signature(problem);
  for (const Operand& operand : signature.inputs) check_extent(problem, spec.domain, operand);
  for (const Operand& operand : signature.outputs) check_extent(problem, spec.domain, operand);
  return signature;
}

std::vector<OperandShape> input_shapes(const Problem& problem) {
  return shapes_of(checked_signature(problem).inputs);
}

std::vector<OperandShape> output_shapes(const Problem& problem) {
  return shapes_of(checked_signature(problem).outputs);
}

}  // namespace shoal
