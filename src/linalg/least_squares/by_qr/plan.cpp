#include "linalg/least_squares/by_qr/plan.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "linalg/blocked/matrices.hpp"
#include "linalg/least_squares/by_qr/layout.hpp"
#include "linalg/least_squares/by_qr/svd_route.hpp"
#include "linalg/least_squares/plan.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"

namespace shoal::least_squares {
namespace {

using blocked::Scratch;

/// The workspace of one level of segments.
struct Level {
  Stack stack;
  Output sides;  ///< the stack's last lines. For a wide problem they get its solutions

  Level(Scratch& scratch, const Problem& problem, std::int64_t segments) {
    const std::int64_t count = problem.right_hand_sides;
    const std::int64_t length = segments * short_side(problem);
    stack.lines = transposed(scratch.take(problem.dtype, length, short_side(problem) + count).at);
    stack.exponents = scratch.take(Dtype::int32, segments, 1 + count).at;
    sides = advanced(stack.lines, size_of(problem.dtype), 0, short_side(problem));
  }
};

/// What the svd of the triangles in doubt leaves in the workspace.
struct Deferred {
  Level level;
  Output x;
  Output rank;
  Output info;

  Deferred(Scratch& scratch, const Problem& problem)
      : level(scratch, problem, 1),
        x(scratch.take(problem.dtype, problem.cols, problem.right_hand_sides).at),
        rank(scratch.take(Dtype::int32, 1).at),
        info(Output::column_major(scratch.take(Dtype::int32, 1).at.data, 1, 1)) {}
};

/// The problem that is left after a QR factorization.
Problem triangle_of(Problem problem) {
  problem.rtol = rtol_of(problem);
  problem.rows = problem.cols;
  return problem;
}

/// The segments of each level, until the lines are at most `top` long.
std::vector<int> segments_for(const Problem& problem, int rows, int top) {
  std::vector<int> levels;
  for (std::int64_t length = long_side(problem); length > top;
       length = levels.back() * short_side(problem)) {
    levels.push_back(divide_up(length, rows));
  }
  return levels;
}

std::size_t bytes_needed(const Problem& problem, const std::vector<int>& levels, bool defers) {
  Scratch scratch;
  for (const int segments : levels) const Level level(scratch, problem, segments);
  if (!defers) return scratch.bytes();
  const Deferred deferred(scratch, problem);
  return scratch.bytes() + svd_route_workspace(triangle_of(problem));
}

/// Four times the operands. A nearly square triangle beside its singular vectors takes more.
std::size_t lean_bytes(const Problem& problem) {
  const std::int64_t sides = (problem.rows + problem.cols) * problem.right_hand_sides;
  return 4 * size_of(problem.dtype) * (problem.rows * problem.cols + sides);
}

/// The rows of a segment, if there is room for them on every device; else 0.
int portable_rows(const Problem& problem) {
  if (short_side(problem) > max_jacobi_order) return 0;
  const int rows = rows_that_fit(problem, max_workspace_free_bytes);
  return rows >= usual_shrinkage * short_side(problem) ? std::min(rows, max_segment_rows) : 0;
}

struct Stages {
  Problem problem;
  Device device;
  std::vector<QrJob> jobs;  ///< one for each level of segments, and the last for the rest
  std::optional<Plan> svd;  ///< for matrices in doubt that are too large for Jacobi's method

  void operator()(const Buffers& buffers, Workspace workspace, Stream stream) const {
    const Queue queue{device, stream};
    const bool wide = problem.rows < problem.cols;
    Scratch scratch(workspace, problem.batch);
    Input a = wide ? buffers.inputs[0] : transposed(buffers.inputs[0]);
    Input b = transposed(buffers.inputs[1]);
    Output x = transposed(buffers.outputs[0]);
    Output exponents;
    std::vector<QrJob> expansions;
    for (QrJob job : jobs) {
      job.a = a;
      job.b = b;
      job.x = x;
      job.given_exponents = exponents;
      if (job.stage == Stage::solve) {
        job.rank = buffers.outputs[1];
        job.info = buffers.info;
        solve(job, scratch, queue);
        break;
      }
      const Level level(scratch, problem, job.segments);
      a = as_input(level.stack.lines);
      exponents = level.stack.exponents;
      if (wide) {
        QrJob& expansion = *expansions.insert(expansions.begin(), job);
        expansion.stage = Stage::expand;
        expansion.b = as_input(level.sides);
        x = level.sides;
        job.sides = job.part_sides = 0;
        job.parts = 1;
      } else {
        b = as_input(level.sides);
      }
      job.stack = level.stack;
      launch(job, problem.dtype, queue);
    }
    for (const QrJob& job : expansions) launch(job, problem.dtype, queue);
  }

  void solve(QrJob job, Scratch scratch, Queue queue) const {
    if (!svd) {
      launch(job, problem.dtype, queue);
      return;
    }
    const Deferred deferred(scratch, problem);
    job.stack = deferred.level.stack;
    launch(job, problem.dtype, queue);
    const Input inputs[] = {as_input(transposed(job.stack.lines)),
                            as_input(transposed(deferred.level.sides))};
    const Output outputs[] = {deferred.x, deferred.rank};
    svd->enqueue({inputs, outputs, static_cast<std::int32_t*>(deferred.info.data)}, scratch.rest(),
                 queue.stream);
    launch(AdoptionJob{job, deferred.x, deferred.rank, deferred.info}, problem.dtype, queue);
  }
};

std::string describe(const Stages& stages) {
  const QrJob& first = stages.jobs.front();
  std::string text = describe_team(first.shape.lanes, stages.device.platform) + "QR on chip";
  if (first.segments > 1) text += " in segments";
  return text + (stages.svd ? "; in doubt, " + stages.svd->kernel : "; in doubt, Jacobi");
}

}  // namespace

std::size_t qr_workspace_per_matrix(const Problem& problem) {
  if (short_side(problem) == 0 || is_small(problem)) return 0;
  if (const int rows = portable_rows(problem))
    return bytes_needed(problem, segments_for(problem, rows, rows), false);
  const std::size_t by_svd = svd_route_workspace(problem);
  if (!may_be_by_qr(problem)) return by_svd;
  const auto rows = static_cast<int>(least_shrinkage * short_side(problem));
  const bool defers = short_side(problem) > max_jacobi_order;
  const std::size_t by_qr = bytes_needed(problem, segments_for(problem, rows, rows), defers);
  return by_qr > lean_bytes(problem) ? by_svd : std::max(by_svd, by_qr);
}

std::optional<Plan> plan_by_qr(const Problem& problem, Device device, const QrTuning& tuning) {
  const DeviceProperties properties = device_properties(device);
  const auto lines = static_cast<int>(short_side(problem));
  const int most =
      rows_that_fit(problem, properties.on_chip_bytes - exchange_bytes(max_block_size, 32));
  int rows = portable_rows(problem);
  if (rows == 0) rows = std::min(most, 2 * usual_shrinkage * lines);
  // A CPU's running sums down a longer column would lose digits.
  int top = device.platform == Platform::cpu ? rows : most;
  if (is_small(problem)) top = static_cast<int>(long_side(problem));
  if (tuning.segment_rows > 0) top = rows = tuning.segment_rows;
  if (long_side(problem) > top && rows < least_shrinkage * lines) return std::nullopt;

  Stages stages{problem, device, {}, std::nullopt};
  const std::vector<int> levels = segments_for(problem, rows, top);
  auto length = static_cast<int>(long_side(problem));
  for (std::size_t k = 0; k <= levels.size(); ++k) {
    const int segments = k < levels.size() ? levels[k] : 1;
    const std::optional<QrJob> job = choose_job(problem, device, tuning, length, segments);
    if (!job) return std::nullopt;
    stages.jobs.push_back(*job);
    if (k < levels.size()) stages.jobs.back().stage = Stage::reduce;
    length = segments * lines;
  }
  if (tuning.defers || (lines > max_jacobi_order && !is_small(problem)))
    stages.svd = plan_svd_route(triangle_of(problem), device, Backend::native);
  const std::size_t bytes = bytes_needed(problem, levels, stages.svd.has_value());
  return Plan{problem, device, Backend::native, describe(stages), bytes * problem.batch,
              true,    stages};
}

Plan plan_qr_lstsq(const Problem& problem, Device device) {
  std::optional<Plan> chosen;
  if (qr_is_faster(problem, device)) chosen = plan_by_qr(problem, device, {});
  if (!chosen && short_side(problem) > 0 && (is_small(problem) || portable_rows(problem) > 0))
    fail_to_fit(problem, device_properties(device));
  const std::size_t bytes = qr_workspace_per_matrix(problem) * problem.batch;
  if (!chosen || chosen->workspace_bytes > bytes)
    chosen = plan_svd_route(problem, device, Backend::native);
  chosen->workspace_bytes = bytes;
  return *chosen;
}

}  // namespace shoal::least_squares
