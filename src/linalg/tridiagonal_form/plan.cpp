#include "linalg/tridiagonal_form/plan.hpp"

#include "core/arena.hpp"
#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/screening.hpp"
#include "linalg/eigh_svd/tier.hpp"
#include "linalg/reduction/reduction.hpp"
#include "linalg/tridiagonal_form/job.hpp"
#include "linalg/tridiagonal_form/tuning.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"
#include "team/packets.hpp"

namespace shoal::tridiagonal_form {
namespace {

Layout layout_of(const Problem& problem) {
  const auto n = static_cast<std::size_t>(problem.rows);
  const std::size_t element = size_of(problem.dtype);
  const std::size_t column_bytes = odd_multiple(n * element, packet_bytes);
  Layout layout;
  Arena arena;
  layout.stride = static_cast<int>(column_bytes / element);
  arena.take(column_bytes * n, packet_bytes);
  layout.vector = arena.take(column_bytes, packet_bytes);
  layout.tau = arena.take(n * element, element);
  layout.bands = arena.take(2 * n * size_of(real_dtype(problem.dtype)), element);
  layout.bytes = round_up(arena.size(), workspace_alignment);
  return layout;
}

TeamShape shape_of(const Job& job, const DeviceProperties& device) {
  if (job.n <= max_group_order) {
    const int lanes = lanes_for(job.n / 2, device.warp_width);
    return choose_team(device, lanes, job.layout.bytes, packet_bytes);
  }
  return choose_team(device, lanes_for(std::int64_t{2} * job.n, max_block_size), job.layout.bytes,
                     packet_bytes);
}

/// An operand with its rows and its columns in the opposite order.
template <class Void>
Strided<Void> reversed(const Strided<Void>& batch, const OperandShape& shape) {
  if (shape.rows == 0) return batch;
  return {advanced(batch, size_of(shape.dtype), 0, shape.rows - 1, shape.cols - 1).data,
          batch.batch_stride, -batch.row_stride, -batch.col_stride};
}

/// Adds the operands to a job. LAPACK reduces an upper triangle from its last column, which is the
/// same as reducing the lower triangle with all rows and columns reversed.
Job bound(Job job, const Problem& problem, const Buffers& buffers) {
  const auto shapes = output_shapes(problem);
  const auto seen = [&](const auto& operand, int k) {
    return problem.options.upper ? reversed(operand, shapes[k]) : operand;
  };
  job.a = seen(buffers.inputs[0], 0);
  job.packed = seen(buffers.outputs[0], 0);
  job.diagonal = seen(buffers.outputs[1], 1);
  job.coupling = seen(buffers.outputs[2], 2);
  job.tau = seen(buffers.outputs[3], 3);
  job.info = buffers.info;
  return job;
}

Packing take_packing(const Problem& problem, const Job& job, blocked::Scratch& scratch) {
  const Dtype dtype = problem.dtype;
  const std::int64_t n = problem.rows;
  return {blocked::Record(scratch, dtype),
          blocked::matrices_of(job.a, dtype, n, n),
          scratch.take(dtype, n, n),
          blocked::matrices_of(job.packed, dtype, n, n),
          blocked::matrices_of(job.diagonal, real_dtype(dtype), n, 1),
          blocked::matrices_of(job.coupling, real_dtype(dtype), n - 1, 1),
          blocked::matrices_of(job.tau, dtype, n - 1, 1),
          job.info};
}

std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning) {
  blocked::Scratch scratch;
  take_packing(problem, {}, scratch);
  return scratch.bytes() + reduction::tridiagonalize_scratch(tuning, problem.dtype, problem.rows);
}

void enqueue_blocked(const Problem& problem, const blocked::Schedule& schedule,
                     const Buffers& buffers, blocked::Scratch scratch) {
  const Packing job = take_packing(problem, bound({}, problem, buffers), scratch);
  screen(schedule, job.a, blocked::Read::lower, job.reduced, job.record);
  reduction::tridiagonalize(schedule, job.reduced, job.diagonal, job.coupling, job.tau, scratch);
  schedule.launch(job, problem.dtype, squares_of(job.a));
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  return eigh_svd::has_workspace(problem, {}) ? blocked_workspace(problem, {}) : 0;
}

Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning) {
  return plan_of(problem, device, tuning, "reflectors", blocked_workspace(problem, tuning),
                 std::bind_front(enqueue_blocked, problem));
}

Plan plan(const Problem& problem, Device device) {
  const DeviceProperties properties = device_properties(device);
  const std::size_t workspace = workspace_per_matrix(problem);
  Job job;
  job.dtype = problem.dtype;
  job.batch = problem.batch;
  job.n = static_cast<int>(problem.rows);
  job.layout = layout_of(problem);
  if (!fits(properties, job.layout.bytes)) {
    if (workspace == 0) fail_to_fit(problem, properties);
    return plan_blocked(problem, device, {});
  }
  job.shape = shape_of(job, properties);

  const auto enqueue = [=](const Buffers& buffers, Workspace, Stream stream) {
    launch(bound(job, problem, buffers), job.dtype, {device, stream});
  };
  const std::string kernel = describe_team(job.shape.lanes, device.platform) + "reflectors on chip";
  return {problem, device, Backend::native, kernel, workspace * problem.batch, true, enqueue};
}

}  // namespace shoal::tridiagonal_form
