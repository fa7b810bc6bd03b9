#include "linalg/svd/plan.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "core/arena.hpp"
#include "core/failure.hpp"
#include "linalg/blocks/blocked_qr.hpp"
#include "linalg/spectral/tier.hpp"
#include "linalg/svd/kernels.hpp"
#include "linalg/svd/tall_job.hpp"
#include "platform/dispatch.hpp"

namespace shoal::svd {
namespace {

/// So that a kernel can count rows in 32 bits.
constexpr int max_long_side = 1 << 30;

/// The problem as the kernels see it.
Problem not_wide(Problem problem) {
  if (problem.rows < problem.cols) std::swap(problem.rows, problem.cols);
  return problem;
}

/// The problem of its R.
Problem triangle_of(Problem problem) {
  problem.rows = problem.cols;
  return problem;
}

/// A job for the QR factorization of `problem`, whose `layout.bytes` include R if `keeps_triangle`.
TallJob lay_out_qr(const Problem& problem, bool keeps_triangle) {
  const auto n = static_cast<std::size_t>(problem.cols);
  const std::size_t element = size_of(problem.dtype);
  const std::size_t column = round_up(problem.rows * element, packet_bytes);
  TallJob tall;
  spectral::Job& job = tall.job;
  job.rows = static_cast<int>(problem.rows);
  job.cols = static_cast<int>(n);
  job.left_cols = problem.options.full ? job.rows : job.cols;
  job.layout.stride = static_cast<int>(column / element);
  Arena arena;
  arena.take(column * n, packet_bytes);
  job.layout.tau = arena.take(n * element, element);
  tall.overlaps = arena.take(n * panel_width(is_complex(problem.dtype)) * element, element);
  if (keeps_triangle) {
    tall.triangle = arena.take(n * n * element, packet_bytes);
    tall.exponent = arena.take(sizeof(int), sizeof(int));
  }
  job.layout.bytes = static_cast<std::int64_t>(round_up(arena.size(), workspace_alignment));
  return tall;
}

/// Room for either way to reduce a matrix, so that the choice is free to change.
std::size_t workspace_needed(const Problem& problem, const SpectralTuning& tuning) {
  if (!spectral::has_workspace(problem, tuning)) return 0;
  if (problem.rows == problem.cols) return spectral::memory_needed(problem);
  return std::max(
      spectral::memory_needed(problem),
      lay_out_qr(problem, true).job.layout.bytes + spectral::memory_needed(triangle_of(problem)));
}

/// The launches of one plan.
struct Stages {
  std::optional<spectral::Tier> core;  ///< none for an empty matrix
  std::optional<TallJob> tall;         ///< before and after the core, or to complete U after it
  TeamShape reduce_shape;
  TeamShape multiply_shape;
  bool transposed = false;
  std::int64_t workspace_stride = 0;

  [[nodiscard]] bool qr_first() const { return tall && tall->stage == TallStage::expand; }
};

Stages choose_stages(const Problem& problem, const DeviceProperties& device,
                     const SpectralTuning& tuning) {
  Stages stages;
  stages.workspace_stride = static_cast<std::int64_t>(workspace_needed(problem, tuning));
  const bool has_workspace = stages.workspace_stride > 0;
  const bool is_tall = problem.rows > problem.cols;
  const bool has_extra_columns = is_tall && problem.options.full && problem.options.vectors;
  if (is_tall && has_workspace && (tuning.qr_first || has_extra_columns)) {
    SpectralTuning core = tuning;
    core.method = std::max(tuning.method, Method::divide_on_chip);
    stages.core = spectral::choose_tier(triangle_of(problem), device, core, true);
    stages.tall = lay_out_qr(problem, true);
    stages.tall->stage = TallStage::expand;
  } else {
    if (problem.cols > 0)
      stages.core = spectral::choose_tier(problem, device, tuning, has_workspace);
    if (!has_extra_columns || (stages.core && stages.core->method == Method::iteration))
      return stages;
    stages.tall = lay_out_qr(problem, false);
    stages.tall->stage = TallStage::complete;
    stages.tall->first_column = stages.tall->job.cols;
  }

  TallJob& tall = *stages.tall;
  tall.chunks = (tall.job.left_cols - tall.first_column + chunk_columns - 1) / chunk_columns;
  const int lanes = std::max(tuning.qr_lanes, device.warp_width);
  stages.reduce_shape = choose_team(device, lanes, 0, 1);
  stages.multiply_shape =
      choose_team(device, lanes, stages.qr_first() ? 0 : tall.job.layout.bytes, 1);
  return stages;
}

void set_operands(spectral::Job& job, const Stages& stages, const Buffers& buffers) {
  job.transposed = stages.transposed;
  job.a = job.transposed ? transposed(buffers.inputs[0]) : buffers.inputs[0];
  job.values = buffers.outputs[buffers.outputs.size() / 2];
  if (buffers.outputs.size() > 1) {
    job.left = buffers.outputs[0];
    job.right = transposed(buffers.outputs[2]);
    if (job.transposed) std::swap(job.left, job.right);
  }
  job.info = buffers.info;
  job.workspace_stride = stages.workspace_stride;
}

template <Target Where, class T>
void launch_stages(Stages stages, std::int64_t batch, const Buffers& buffers, std::byte* workspace,
                   Queue queue) {
  if (stages.tall) {
    set_operands(stages.tall->job, stages, buffers);
    stages.tall->job.workspace = workspace;
  }
  if (stages.core) {
    auto& [method, shape, job] = *stages.core;
    set_operands(job, stages, buffers);
    if (stages.tall && stages.qr_first()) {
      TallJob reduce = *stages.tall;
      reduce.stage = TallStage::reduce;
      reduce.chunks = 1;
      launch_tall<Where, T>(reduce, batch, stages.reduce_shape, queue);
      job.a = {workspace + reduce.triangle, stages.workspace_stride / std::int64_t{sizeof(T)}, 1,
               job.cols};
      job.exponents = workspace + reduce.exponent;
      workspace += reduce.job.layout.bytes;
    }
    if (method == Method::divide_in_memory) job.workspace = workspace;
    auto start = launch_divide<Where, T>;
    if (method == Method::jacobi) start = launch_jacobi<Where, T>;
    if (method == Method::iteration) start = launch_iteration<Where, T>;
    start(job, batch, shape, queue);
  }
  if (stages.tall && stages.tall->job.left.data != nullptr) {
    launch_tall<Where, T>(*stages.tall, batch, stages.multiply_shape, queue);
  }
}

}  // namespace

std::vector<OutputShape> output_shapes(const Problem& problem) {
  const std::int64_t m = problem.rows;
  const std::int64_t n = problem.cols;
  const std::int64_t k = std::min(m, n);
  const bool full = problem.options.full && problem.options.vectors;
  const auto longer = static_cast<double>(std::max(m, n));
  if (k > 0 || full) {
    if (longer > max_long_side) {
      reject(problem, "a longer side of at most " + std::to_string(max_long_side),
             shape_text(problem));
    }
  }
  if (full && static_cast<double>(problem.batch) * longer * longer > 0x1p54) {
    reject(problem, "full factors of at most 2^54 entries",
           std::to_string(problem.batch) + " of " + shape_text(problem));
  }
  const OutputShape values{"s", real_dtype(problem.dtype), 1, k, 1};
  if (!problem.options.vectors) return {values};
  return {
      {"u", problem.dtype, 2, m, full ? m : k}, values, {"vh", problem.dtype, 2, full ? n : k, n}};
}

std::size_t workspace_per_matrix(const Problem& problem) {
  return workspace_needed(not_wide(problem), {});
}

Plan plan_native(const Problem& problem, Device device, const SpectralTuning& tuning) {
  Stages stages = choose_stages(not_wide(problem), device_properties(device), tuning);
  stages.transposed = problem.rows < problem.cols;
  Plan plan{problem, device, Backend::native, "nothing to do", 0, true, {}};
  if (stages.core) plan.kernel = describe_tier(device, *stages.core, stages.qr_first());
  plan.workspace_bytes = stages.workspace_stride * problem.batch;
  plan.enqueue = [stages, problem, device](const Buffers& buffers, Workspace workspace,
                                           Stream stream) {
    with_kernel(device, problem.dtype, [&]<Target Where, class T>() {
      launch_stages<Where, T>(stages, problem.batch, buffers,
                              static_cast<std::byte*>(workspace.data), {device.ordinal, stream});
    });
  };
  return plan;
}

Plan plan(const Problem& problem, Device device) {
  return plan_native(problem, device, spectral_tuning(problem));
}

}  // namespace shoal::svd
