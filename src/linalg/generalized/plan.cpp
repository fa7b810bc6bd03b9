// With b = F^H F, the problem a v = w b v is the standard one of F^-H a F^-1, whose vectors are
// F v. F is the upper Cholesky factor, or the adjoint of the lower.
#include "linalg/generalized/plan.hpp"

#include "core/views.hpp"
#include "linalg/generalized/job.hpp"
#include "operation/stages.hpp"
#include "platform/launch.hpp"

namespace shoal::generalized {
namespace {

template <class Stage>
struct Stages {
  Stage cholesky;
  Stage from_left;   ///< F^-H times a matrix
  Stage from_right;  ///< a matrix times F^-1
  Stage eigh;
  Stage back;  ///< F^-1 times a matrix
};

/// `make(stage)` for the problem of each stage.
template <class Make>
auto stages_of(const Problem& problem, const Make& make) {
  const bool upper = problem.options.upper;
  const auto solve = [&](bool right, bool adjoint) {
    Problem stage =
        stage_of(problem, Operation::solve_triangular,
                 {.upper = upper, .right = right, .transpose = adjoint, .conjugate = adjoint});
    stage.right_hand_sides = problem.rows;
    return make(stage);
  };
  return Stages<decltype(make(problem))>{
      make(stage_of(problem, Operation::cholesky, {.upper = upper})), solve(false, upper),
      solve(true, !upper),
      make(stage_of(problem, Operation::eigh, {.vectors = problem.options.vectors})),
      solve(false, !upper)};
}

void enqueue(const Stages<Plan>& stages, Job job, const Buffers& buffers, Workspace workspace,
             Stream stream) {
  const Device device = stages.eigh.device;
  const auto spectrum = buffers.outputs.first(buffers.outputs.size() - 2);
  const auto factor = buffers.outputs.subspan(spectrum.size(), 1);
  job.a = buffers.inputs[0];
  job.values = spectrum[0];
  if (spectrum.size() > 1) job.vectors = spectrum[1];
  job.reduced = buffers.outputs.back();
  job.info = buffers.info;
  const auto solve_in_place = [&](const Plan& solve, const Output& x) {
    const Input inputs[] = {as_input(factor[0]), as_input(x)};
    solve.enqueue({inputs, {&x, 1}}, workspace, stream);
  };

  // A factor that failed is NaN, and the later stages spread that to every result.
  stages.cholesky.enqueue({buffers.inputs.last(1), factor, buffers.info}, workspace, stream);
  launch(job, job.dtype, {device, stream});
  solve_in_place(stages.from_left, job.reduced);
  solve_in_place(stages.from_right, job.reduced);
  const Input reduced = as_input(job.reduced);
  stages.eigh.enqueue({{&reduced, 1}, spectrum}, workspace, stream);
  if (spectrum.size() > 1) solve_in_place(stages.back, job.vectors);
  job.step = Step::finish;
  launch(job, job.dtype, {device, stream});
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  const Stages bytes = stages_of(problem, native_workspace_per_matrix);
  return std::max({bytes.cholesky, bytes.from_left, bytes.from_right, bytes.eigh, bytes.back});
}

Plan plan(const Problem& problem, Device device) {
  const Stages stages =
      stages_of(problem, [&](const Problem& stage) { return shoal::plan(stage, device); });
  Plan whole = composed(problem, device, {stages.cholesky, stages.from_left, stages.eigh});
  // The other solves take the same route, and are not named again.
  whole.workspace_bytes = std::max(
      {whole.workspace_bytes, stages.from_right.workspace_bytes, stages.back.workspace_bytes});
  Job job;
  job.dtype = problem.dtype;
  job.batch = problem.batch;
  job.n = static_cast<int>(problem.rows);
  job.upper = problem.options.upper;
  whole.enqueue = [stages, job](const Buffers& buffers, Workspace workspace, Stream stream) {
    enqueue(stages, job, buffers, workspace, stream);
  };
  return whole;
}

}  // namespace shoal::generalized
