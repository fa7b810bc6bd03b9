#include "random/operations.hpp"

#include <string>

#include "core/failure.hpp"
#include "random/job.hpp"
#include "random/plan.hpp"

namespace shoal::random {
namespace {

using enum Dtype;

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

void check_integer(const Problem& problem, std::string_view name) {
  expect_dtype(problem, name, problem.index_dtype, {int32, uint32, int64});
}

void check_stream(const Problem& problem) {
  if (problem.options.legacy) check_legacy(problem);
  if (problem.options.shifted) check_integer(problem, "shift");
}

template <Dtype... Allowed>
void check_values(const Problem& problem) {
  expect_dtype(problem, "values", problem.dtype, {Allowed...});
  check_stream(problem);
}

constexpr Operand key{{"key", uint32, 1, 2, 1}};

Operand word(std::string_view name) { return {{name, uint32, 0, 1, 1}}; }

Operand integer(const Problem& problem, std::string_view name) {
  return word(name).of(problem.index_dtype);
}

Signature drawing(const Problem& problem, const Operand& drawn) {
  return {{key, integer(problem, "shift").when(problem.options.shifted)}, {drawn}};
}

Signature values_operands(const Problem& problem) {
  return drawing(problem, OperandMaker(problem).vector("values", problem.entries));
}

Signature threefry2x32_operands(const Problem& /*problem*/) {
  return {{word("k0"), word("k1"), word("x0"), word("x1")}, {word("y0"), word("y1")}};
}

Signature random_key_operands(const Problem& problem) {
  return {{integer(problem, "seed")}, {key}};
}

Signature random_split_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return drawing(problem, make.matrix("keys", problem.entries, 2).of(uint32));
}

}  // namespace

constexpr OperationSpec threefry2x32_spec{
    .name = "threefry2x32",
    .c_number = SHOAL_THREEFRY2X32,
    .domain = Domain::random,
    .has_info = false,
    .options = {},
    .check = [](const Problem&) {},
    .signature = threefry2x32_operands,
    .workspace = no_workspace,
    .routing = Routing::native_only,
    .native = plan_hash,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec random_key_spec{
    .name = "random_key",
    .c_number = SHOAL_RANDOM_KEY,
    .domain = Domain::random,
    .has_info = false,
    .options = {"index_dtype"},
    .check = [](const Problem& problem) { check_integer(problem, "seed"); },
    .signature = random_key_operands,
    .workspace = no_workspace,
    .routing = Routing::native_only,
    .native = plan_key,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec random_split_spec{
    .name = "random_split",
    .c_number = SHOAL_RANDOM_SPLIT,
    .domain = Domain::random,
    .has_info = false,
    .options = {"index_dtype", "entries", "legacy", "shifted", "offset"},
    .check = check_stream,
    .signature = random_split_operands,
    .workspace = no_workspace,
    .routing = Routing::native_only,
    .native = plan_draws,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec random_bits_spec{
    .name = "random_bits",
    .c_number = SHOAL_RANDOM_BITS,
    .domain = Domain::random,
    .has_info = false,
    .options = {"index_dtype", "entries", "legacy", "shifted", "offset"},
    .check = check_values<uint8, uint16, uint32, uint64>,
    .signature = values_operands,
    .workspace = no_workspace,
    .routing = Routing::native_only,
    .native = plan_draws,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec random_uniform_spec{
    .name = "random_uniform",
    .c_number = SHOAL_RANDOM_UNIFORM,
    .domain = Domain::random,
    .has_info = false,
    .options = {"index_dtype", "entries", "legacy", "shifted", "offset", "minval", "maxval"},
    .check = check_values<float16, bfloat16, float32, float64>,
    .signature = values_operands,
    .workspace = no_workspace,
    .routing = Routing::native_only,
    .native = plan_draws,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec random_normal_spec{
    .name = "random_normal",
    .c_number = SHOAL_RANDOM_NORMAL,
    .domain = Domain::random,
    .has_info = false,
    .options = {"index_dtype", "entries", "legacy", "shifted", "offset"},
    .check = check_values<float16, bfloat16, float32, float64, complex64, complex128>,
    .signature = values_operands,
    .workspace = no_workspace,
    .routing = Routing::native_only,
    .native = plan_draws,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::random
