#include "linalg/cholesky/blocked.hpp"

#include <algorithm>

#include "linalg/large/leaves.hpp"
#include "linalg/large/moves.hpp"
#include "linalg/large/product.hpp"
#include "linalg/large/triangular.hpp"

namespace shoal::cholesky {

using large::Matrices;

// An `info` for each leaf, of whatever order the device takes.
std::size_t blocked_workspace(const Problem& problem, const large::Tuning& /*tuning*/) {
  return round_up(problem.rows * sizeof(std::int32_t), workspace_alignment);
}

Plan plan_blocked(const Problem& problem, Device device, const large::Tuning& tuning) {
  const auto steps = [problem](const large::Schedule& schedule, const Buffers& buffers,
                               large::Scratch scratch) {
    const int n = static_cast<int>(problem.rows);
    // The transpose of a Hermitian matrix is its conjugate, whose lower factor is U transposed.
    const auto lower = [&](const auto& operand) {
      const Matrices matrices = large::matrices_of(operand, problem.dtype, n, n);
      return problem.options.upper ? matrices.transpose() : matrices;
    };
    const Matrices l = lower(buffers.outputs[0]);
    auto* const leaf_info = static_cast<std::int32_t*>(scratch.rest().data);
    const int leaf = triangle_order(schedule, problem.dtype);
    copy(schedule, lower(buffers.inputs[0]), l, large::Keep::hermitian);
    // The last leaf has no rows under it, and so has room for a short remainder.
    const int leaves = std::max(divide_up(n - leaf / 5, leaf), 1);
    const bool eager = is_single_precision(problem.dtype) && leaves > 4 &&
                       schedule.batch * n <= schedule.tuning.eager_rows;
    for (int k = 0; k < leaves; ++k) {
      const int j = k * leaf;
      const int width = k + 1 < leaves ? leaf : n - j;
      const Matrices done =
          eager && k > 0 ? l.block(j, j - leaf, n - j, leaf) : l.block(j, 0, n - j, j);
      const int updated = eager ? n - j : width;
      const Matrices column = l.block(j, j, n - j, width);
      const Matrices corner = column.row_range(0, width);
      multiply(schedule, -1, done, done.row_range(0, updated).adjoint(), 1,
               l.block(j, j, n - j, updated));
      cholesky_leaf(schedule, corner, leaf_info + k * schedule.batch);
      solve(schedule, large::Triangle{corner}.conjugate(), column.from(width, 0).transpose());
    }
    if (eager) copy(schedule, l, l, large::Keep::lower);
    schedule.launch(Verdict{l, leaf_info, schedule.batch, leaf, leaves, buffers.info},
                    problem.dtype, {divide_up(n, Verdict::strip), Verdict::strip});
  };
  return plan_of(problem, device, tuning, "Cholesky", blocked_workspace(problem, tuning), steps);
}

}  // namespace shoal::cholesky
