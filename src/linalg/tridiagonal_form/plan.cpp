#include "linalg/tridiagonal_form/plan.hpp"

#include "core/arena.hpp"
#include "linalg/blocks/packets.hpp"
#include "linalg/blocks/stages.hpp"
#include "linalg/spectral/tier.hpp"
#include "linalg/tier_text.hpp"
#include "linalg/tridiagonal_form/job.hpp"

namespace shoal::tridiagonal_form {
namespace {

/// Up to this order a part of a warp has a lane for every two columns. Above, a block has several
/// lanes for each.
constexpr int max_group_order = 32;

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
  return choose_team(device, lanes_for(std::int64_t{2} * job.n, max_block_size),
                     job.on_chip ? job.layout.bytes : 0, packet_bytes);
}

/// An operand with its rows and its columns in the opposite order.
template <class Void>
Strided<Void> reversed(const Strided<Void>& batch, const OperandShape& shape) {
  if (shape.rows == 0) return batch;
  return {advanced(batch, size_of(shape.dtype), 0, shape.rows - 1, shape.cols - 1).data,
          batch.batch_stride, -batch.row_stride, -batch.col_stride};
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  return spectral::has_workspace(problem, {}) ? layout_of(problem).bytes : 0;
}

Plan plan(const Problem& problem, Device device) {
  const DeviceProperties properties = device_properties(device);
  const std::size_t workspace = workspace_per_matrix(problem);
  Job job;
  job.dtype = problem.dtype;
  job.batch = problem.batch;
  job.n = static_cast<int>(problem.rows);
  job.layout = layout_of(problem);
  job.on_chip = fits(properties, job.layout.bytes);
  if (!job.on_chip && workspace == 0) fail_to_fit(problem, properties);
  job.shape = shape_of(job, properties);

  const auto enqueue = [job, device, upper = problem.options.upper,
                        shapes = output_shapes(problem)](const Buffers& buffers, Workspace scratch,
                                                         Stream stream) {
    // LAPACK reduces an upper triangle from its last column, as the lower one of the reversal.
    const auto seen = [&](const auto& operand, int k) {
      return upper ? reversed(operand, shapes[k]) : operand;
    };
    Job bound = job;
    bound.a = seen(buffers.inputs[0], 0);
    bound.packed = seen(buffers.outputs[0], 0);
    bound.diagonal = seen(buffers.outputs[1], 1);
    bound.coupling = seen(buffers.outputs[2], 2);
    bound.tau = seen(buffers.outputs[3], 3);
    bound.info = buffers.info;
    bound.workspace = static_cast<std::byte*>(scratch.data);
    launch_on<Kernels>(device, bound, stream);
  };
  const std::string kernel = describe_team(job.shape.lanes, device.platform) +
                             (job.on_chip ? "reflectors on chip" : "reflectors in device memory");
  return {problem, device, Backend::native, kernel, workspace * problem.batch, true, enqueue};
}

}  // namespace shoal::tridiagonal_form
