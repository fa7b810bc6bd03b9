// The operands of the random operations, and what makes their problems valid.
#include "random/shapes.hpp"

#include <string>

#include "core/failure.hpp"
#include "random/job.hpp"

namespace shoal::random {
namespace {

using enum Dtype;

void check_values(const Problem& problem) {
  if (problem.operation == Operation::random_bits) {
    expect_dtype(problem, "values", problem.dtype, {uint8, uint16, uint32, uint64});
  } else if (problem.operation == Operation::random_uniform) {
    expect_dtype(problem, "values", problem.dtype, {float16, bfloat16, float32, float64});
  } else if (problem.operation == Operation::random_normal) {
    expect_dtype(problem, "values", problem.dtype,
                 {float16, bfloat16, float32, float64, complex64, complex128});
  }
}

void check_legacy(const Problem& problem) {
  if (problem.offset != 0 || problem.options.shifted) {
    reject(problem, "no offset in the legacy layout, whose values depend on how many are drawn",
           "one");
  }
  // Its counters have 32 bits.
  constexpr std::int64_t most_bytes = 4 * ((std::int64_t{1} << 32) - 2);
  const std::int64_t most = most_bytes / bytes_drawn(problem.operation, problem.dtype);
  if (problem.entries > most) {
    reject(problem, "at most " + std::to_string(most) + " values in the legacy layout",
           std::to_string(problem.entries));
  }
}

}  // namespace

Signature signature(const Problem& problem) {
  const auto word = [](std::string_view name) { return OperandShape{name, uint32, 0, 1, 1}; };
  const auto integer = [&](std::string_view name) {
    expect_dtype(problem, name, problem.index_dtype, {int32, uint32, int64});
    return OperandShape{name, problem.index_dtype, 0, 1, 1};
  };
  const OperandShape key{"key", uint32, 1, 2, 1};
  if (problem.operation == Operation::threefry2x32) {
    return {{word("k0"), word("k1"), word("x0"), word("x1")}, {word("y0"), word("y1")}};
  }
  if (problem.operation == Operation::random_key) return {{integer("seed")}, {key}};

  check_values(problem);
  if (problem.options.legacy) check_legacy(problem);
  Signature operands{{key}, {{"values", problem.dtype, 1, problem.entries, 1}}};
  if (problem.options.shifted) operands.inputs.push_back(integer("shift"));
  if (problem.operation == Operation::random_split) {
    operands.outputs = {{"keys", uint32, 2, problem.entries, 2}};
  }
  return operands;
}

}  // namespace shoal::random
