// `run`: checks the caller's buffers against a plan, then hands over to its route.
#include <algorithm>
#include <cstdint>
#include <string>

#include "api/registry.hpp"
#include "core/failure.hpp"
#include "platform/memory.hpp"
#include "shoal/devices.hpp"
#include "shoal/plan.hpp"

namespace shoal {
namespace {

void check_pointer(const Problem& problem, std::string_view what, const void* data,
                   std::size_t alignment) {
  if (data != nullptr && reinterpret_cast<std::uintptr_t>(data) % alignment == 0) return;
  reject(problem, std::string(what) + " aligned to " + std::to_string(alignment) + " bytes",
         data == nullptr ? "a null pointer" : "a pointer that is not");
}

void check_output(const Problem& problem, const OperandShape& shape, const Output& output) {
  if (shape.empty()) return;
  check_pointer(problem, shape.name, output.data, size_of(shape.dtype));
  const auto lines_fit = [&](std::int64_t length, std::int64_t step, std::int64_t lines,
                             std::int64_t line_step) {
    const std::int64_t extent = (lines - 1) * line_step + length;
    return (length == 1 || step == 1) && (lines == 1 || line_step >= length) &&
           (problem.batch == 1 || output.batch_stride >= extent);
  };
  if (lines_fit(shape.rows, output.row_stride, shape.cols, output.col_stride) ||
      lines_fit(shape.cols, output.col_stride, shape.rows, output.row_stride)) {
    return;
  }
  reject(problem, std::string(shape.name) + " with contiguous rows or columns that do not overlap",
         "strides " + std::to_string(output.batch_stride) + ", " +
             std::to_string(output.row_stride) + ", " + std::to_string(output.col_stride));
}

void check_count(const Problem& problem, const char* what, std::size_t expected, std::size_t got) {
  if (got == expected) return;
  reject(problem, std::to_string(expected) + what + (expected == 1 ? "" : "s"),
         std::to_string(got));
}

void check_capture(const Plan& plan, Stream stream) {
  if (plan.capturable || !is_capturing(plan.device, stream)) return;
  fail(plan.problem, Status::unavailable,
       "the " + std::string(name(plan.route)) +
           " route cannot be captured in a graph; plan with backend native");
}

}  // namespace

void run(const Plan& plan, const Buffers& buffers, Workspace workspace, Stream stream) {
  const Problem& problem = plan.problem;
  const auto [inputs, shapes] = checked_signature(problem);
  check_count(problem, " input", inputs.size(), buffers.inputs.size());
  check_count(problem, " output", shapes.size(), buffers.outputs.size());
  if (problem.batch == 0) return;
  check_capture(plan, stream);
  // Even an empty matrix may have results: a determinant, or an identity for a full factor.
  const bool no_results = std::ranges::all_of(shapes, &OperandShape::empty);
  const bool cannot_fail = problem.rows == 0 || problem.cols == 0 || !has_info(problem.operation);
  if (buffers.info != nullptr && (no_results || cannot_fail)) {
    clear(plan.device, buffers.info, problem.batch * sizeof(std::int32_t), stream);
  }
  if (no_results) return;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (inputs[k].empty()) continue;
    check_pointer(problem, inputs[k].name, buffers.inputs[k].data,
                  input_alignment(inputs[k].dtype));
  }
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    check_output(problem, shapes[k], buffers.outputs[k]);
  }
  if (workspace.bytes < plan.workspace_bytes) {
    reject(problem, "a workspace of " + std::to_string(plan.workspace_bytes) + " bytes",
           std::to_string(workspace.bytes));
  }
  if (plan.workspace_bytes > 0) {
    check_pointer(problem, "a workspace", workspace.data, workspace_alignment);
  }
  if (!plan.enqueue) reject(problem, "a plan made by shoal::plan", "an empty one");
  plan.enqueue(buffers, workspace, stream);
}

}  // namespace shoal
