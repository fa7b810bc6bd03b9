#include "sparse/plan.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "core/failure.hpp"
#include "platform/launch.hpp"
#include "sparse/jobs.hpp"
#include "sparse/product.hpp"

namespace shoal::sparse {
namespace {

using enum Operation;

struct Steps {
  std::string kernel;
  std::function<void(const Context&, const Buffers&)> run;
};

/// The matrices that a problem reads, or makes from dense ones, as a product sees them.
Matrices matrices_of(const Problem& problem) {
  const Operation operation = problem.operation;
  const bool compressed = operation == csr_matmul || operation == csr_todense ||
                          operation == csr_fromdense || operation == csr_tocoo;
  Matrices a{.form = compressed ? Form::by_rows : Form::coordinates,
             .dtype = problem.dtype,
             .format = NarrowFormat(problem.dtype),
             .wide = problem.index_dtype == Dtype::int64,
             .batch = problem.batch,
             .rows = problem.rows,
             .cols = problem.cols,
             .entries = problem.entries};
  if (problem.options.transpose) {
    std::swap(a.rows, a.cols);
    if (compressed) a.form = Form::by_columns;
  }
  return a;
}

/// The first three inputs are data, row and col; or data, indices and indptr.
Matrices bound(Matrices a, const Buffers& buffers, bool transpose = false) {
  const bool rows_last = a.form == Form::by_rows || (a.form == Form::coordinates && transpose);
  a.data = buffers.inputs[0];
  a.row = buffers.inputs[rows_last ? 2 : 1];
  a.col = buffers.inputs[rows_last ? 1 : 2];
  return a;
}

Arrays arrays_of(Form form, const Buffers& buffers) {
  const bool rows_last = form == Form::by_rows;
  return {buffers.outputs[0], buffers.outputs[rows_last ? 2 : 1],
          buffers.outputs[rows_last ? 1 : 2]};
}

Steps multiplying(const Problem& problem, Platform platform, Arena& arena, const Tuning& tuning) {
  const Matrices a = matrices_of(problem);
  const auto sides = static_cast<int>(problem.right_hand_sides);
  const Product product(arena, a, sides, problem.options.deterministic, tuning);
  const bool transpose = problem.options.transpose;
  return {product.describe(platform), [=](const Context& context, const Buffers& buffers) {
            product.multiply(context, bound(a, buffers, transpose),
                             {sides, buffers.inputs[3], buffers.outputs[0]});
          }};
}

Steps to_dense(const Matrices& a, Arena& arena, const Tuning& tuning) {
  std::optional<Sorter> sorter;
  if (a.form == Form::coordinates && !is_small(a, tuning)) sorter.emplace(arena, a, tuning, true);
  const auto run = [=](const Context& context, const Buffers& buffers) {
    const int width = context.properties.warp_width;
    const std::size_t longest = context.on_cpu()
                                    ? context.properties.on_chip_bytes / long_sum_bytes(a)
                                    : tuning.window * sizeof(float) / sum_bytes(a);
    const auto window = static_cast<int>(std::min<std::size_t>(a.cols, longest));
    const TeamShape shape{TeamKind::group, width, std::max(128 / width, 1),
                          static_cast<int>(round_up(window * long_sum_bytes(a), 16))};
    const Matrices given = bound(a, buffers);
    const ToDense job{sorter ? sorter->sort(context, given) : given, window, shape,
                      buffers.outputs[0]};
    launch(job, {context.device, context.stream});
  };
  return {sorter ? "stable sort, rows summed on chip" : "rows summed on chip", run};
}

Steps from_dense(const Matrices& a, Arena& arena, const Tuning& tuning) {
  // Each segment adds up the counts of all, so they must be few.
  constexpr std::int64_t most_segments = 4096;
  const std::int64_t size = a.rows * a.cols;
  const auto segments =
      static_cast<int>(size * size_of(a.dtype) <= tuning.small_bytes
                           ? 1
                           : std::clamp<std::int64_t>(size / tuning.segment, 1, most_segments));
  const Region counts(arena, sizeof(std::int64_t), segments > 1 ? segments : 0);
  const auto run = [=](const Context& context, const Buffers& buffers) {
    const FromDense job{.a = a,
                        .warp_width = context.properties.warp_width,
                        .segments = segments,
                        .dense = buffers.inputs[0],
                        .stored = arrays_of(a.form, buffers),
                        .count = buffers.outputs[3],
                        .counts = counts.in(context)};
    launch(job, {context.device, context.stream});
  };
  return {segments > 1 ? "counted in segments" : "counted in one pass", run};
}

Steps to_coordinates(const Matrices& a) {
  return {"a search for each entry", [=](const Context& context, const Buffers& buffers) {
            Expansion job{a, buffers.outputs[0]};
            job.a.row = buffers.inputs[0];
            launch(job, {context.device, context.stream});
          }};
}

Steps to_rows(const Matrices& a, Platform platform, Arena& arena, const Tuning& tuning) {
  std::optional<Sorter> sorter;
  if (!is_small(a, tuning)) sorter.emplace(arena, a, tuning, false);
  const auto run = [=](const Context& context, const Buffers& buffers) {
    const Matrices given = bound(a, buffers);
    const Arrays sorted = arrays_of(Form::by_rows, buffers);
    if (sorter) {
      sorter->sort_into(context, given, sorted);
    } else if (context.on_cpu()) {
      launch(CountingSort{given, sorted}, {context.device, context.stream});
    } else {
      launch(SmallSort{given, sorted}, {context.device, context.stream});
    }
  };
  return {sorter || platform == Platform::cpu ? "stable sort" : "sorted on chip", run};
}

/// What they take of the arena does not depend on the platform.
Steps steps_of(const Problem& problem, Platform platform, Arena& arena, const Tuning& tuning) {
  const Matrices a = matrices_of(problem);
  switch (problem.operation) {
    case csr_matmul:
    case coo_matmul:
      return multiplying(problem, platform, arena, tuning);
    case csr_todense:
    case coo_todense:
      return to_dense(a, arena, tuning);
    case csr_fromdense:
    case coo_fromdense:
      return from_dense(a, arena, tuning);
    case csr_tocoo:
      return to_coordinates(a);
    case coo_tocsr:
      return to_rows(a, platform, arena, tuning);
    default:
      fail_unlisted(problem);
  }
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  Arena arena;
  steps_of(problem, Platform::cpu, arena, {});
  return arena.size();
}

Plan plan(const Problem& problem, Device device) { return plan_tuned(problem, device, {}); }

Plan plan_tuned(const Problem& problem, Device device, const Tuning& tuning) {
  Arena arena;
  const Steps steps = steps_of(problem, device.platform, arena, tuning);
  const auto enqueue = [run = steps.run, device, properties = device_properties(device),
                        batch = problem.batch](const Buffers& buffers, Workspace workspace,
                                               Stream stream) {
    run({device, properties, batch, workspace.data, stream}, buffers);
  };
  const std::size_t bytes = problem.batch * arena.size();
  return {problem, device, Backend::native, steps.kernel, bytes, true, enqueue};
}

}  // namespace shoal::sparse
