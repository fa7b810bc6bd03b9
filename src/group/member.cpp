#include "group/member.hpp"

#include <utility>

#include "api/registry.hpp"

namespace shoal::group {

Member::Member(const Problem& problem, std::vector<Input> strides, bool with_info)
    : problem(problem), strides(std::move(strides)), with_info(with_info) {
  const Signature signature = checked_signature(problem);
  inputs.assign(signature.inputs.begin(), signature.inputs.end());
  for (const Operand& output : signature.outputs) {
    if (output.role != Role::intermediate) outputs.push_back(output);
  }
  if (with_info) outputs.push_back({"info", Dtype::int32, 0, 1, 1});
  for (const auto* shapes : {&inputs, &outputs}) {
    for (const OperandShape& shape : *shapes)
      bytes += problem.batch * shape.rows * shape.cols * size_of(shape.dtype);
  }
}

}  // namespace shoal::group
