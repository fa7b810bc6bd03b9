#include "operation/signature.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "core/failure.hpp"

namespace shoal {
namespace {

std::vector<Operand> wanted_of(std::initializer_list<Operand> all) {
  std::vector<Operand> wanted;
  wanted.reserve(all.size());
  std::ranges::copy_if(all, std::back_inserter(wanted), &Operand::wanted);
  return wanted;
}

}  // namespace

Signature::Signature(std::initializer_list<Operand> all_inputs,
                     std::initializer_list<Operand> all_outputs)
    : inputs(wanted_of(all_inputs)), outputs(wanted_of(all_outputs)) {}

OperandMaker::OperandMaker(const Problem& problem)
    : dtype(problem.dtype),
      real(real_dtype(dtype)),
      complex(complex_dtype(dtype)),
      options(problem.options),
      m(problem.rows),
      n(problem.cols),
      k(std::min(m, n)),
      below(std::max<std::int64_t>(n - 1, 0)),
      sides(problem.right_hand_sides) {}

void expect_scalar_dtype(const Problem& problem) {
  if (is_integer(problem.dtype) || is_narrow(problem.dtype)) {
    reject(problem, "a floating-point dtype of at least 32 bits", std::string(name(problem.dtype)));
  }
}

void expect_dense(const Problem& problem) {
  expect_scalar_dtype(problem);
  if (std::min(problem.rows, problem.cols) > max_short_side) {
    reject(problem, "a shorter side of at most " + std::to_string(max_short_side),
           shape_text(problem));
  }
}

void expect_square(const Problem& problem) {
  expect_dense(problem);
  if (problem.rows != problem.cols) reject(problem, "a square matrix", shape_text(problem));
}

void expect_dtype(const Problem& problem, std::string_view what, Dtype dtype,
                  std::initializer_list<Dtype> allowed) {
  if (std::ranges::count(allowed, dtype) > 0) return;
  std::string names;
  for (const Dtype each : allowed) (names += names.empty() ? " of " : " or ") += name(each);
  reject(problem, std::string(what) + names, std::string(name(dtype)));
}

}  // namespace shoal
