#include "linalg/eig/lapack_route.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include "core/dispatch.hpp"
#include "core/scalar.hpp"
#include "external/lapack.hpp"
#include "linalg/eig/lapack_solver.hpp"
#include "platform/cpu/thread_pool.hpp"
#include "shoal/error.hpp"
#include "shoal/plan.hpp"
#include "shoal/problem.hpp"
#include "shoal/threads.hpp"
#include "shoal/types.hpp"

namespace shoal::eig {
namespace {

/// The largest n for which an offset into an n x n matrix fits LAPACK's integers.
constexpr std::int64_t max_order = 46340;

/// OpenBLAS has a fixed number of buffers for its callers, and ends the process when they run out.
constexpr std::int64_t max_callers = 64;

/// Matrices per chunk: enough to be worth waking a thread for.
std::int64_t grain_for(std::int64_t n) { return std::max<std::int64_t>(1, 256 / (n * n)); }

/// One thread per matrix, unless the matrices are so large and so few that the BLAS's own threads
/// gain more, which is taken to be a factor of one per 256 rows.
int workers_for(const Problem& problem) {
  const std::int64_t threads = cpu_threads();
  if (problem.batch < std::min(threads, problem.rows / 256)) return 1;
  const std::int64_t chunks = (problem.batch - 1) / grain_for(problem.rows) + 1;
  return static_cast<int>(std::min({chunks, threads, max_callers}));
}

std::string routine_name(const Problem& problem) {
  const char prefix = "sdcz"[static_cast<int>(problem.dtype)];
  if (problem.operation == Operation::eig) return prefix + std::string("geev");
  return prefix + std::string(problem.operation == Operation::schur ? "gees" : "gehrd");
}

void fill_with_nan(const std::vector<OutputShape>& shapes, const Buffers& buffers,
                   std::int64_t index) {
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    with_scalar(shapes[k].dtype, [&]<class T>() {
      write_output<T>(buffers.outputs[k], index, shapes[k].rows, shapes[k].cols,
                      [](std::int64_t, std::int64_t) { return not_a_number<T>(); });
    });
  }
}

template <class T>
Plan plan_for(const external::Lapack& lapack, const Problem& problem) {
  const LapackSolver<T> solver(lapack, problem);
  const std::size_t scratch_bytes = solver.scratch_bytes();
  const int workers = workers_for(problem);
  const auto enqueue = [=, &lapack, shapes = output_shapes(problem)](const Buffers& buffers,
                                                                     Workspace workspace, Stream) {
    const auto solve_chunk = [&](int worker, std::int64_t begin, std::int64_t end) {
      std::byte* scratch = static_cast<std::byte*>(workspace.data) +
                           static_cast<std::size_t>(worker) * scratch_bytes;
      for (std::int64_t index = begin; index < end; ++index) {
        const std::int32_t info = solver.solve(buffers, index, scratch);
        if (info != info_ok) fill_with_nan(shapes, buffers, index);
        if (buffers.info != nullptr) buffers.info[index] = info;
      }
    };
    std::shared_lock serial_blas(lapack.serial_blas(), std::defer_lock);
    if (workers > 1) serial_blas.lock();
    cpu::parallel_for(problem.batch, grain_for(problem.rows), workers, solve_chunk);
  };
  return {.problem = problem,
          .device = {},
          .route = Backend::vendor,
          .kernel = "LAPACK " + routine_name(problem),
          .workspace_bytes = static_cast<std::size_t>(workers) * scratch_bytes,
          .capturable = false,
          .enqueue = enqueue};
}

}  // namespace

Plan plan_lapack(const Problem& problem) {
  if (problem.rows > max_order) {
    throw Error(Status::unavailable, "LAPACK's 32-bit integers allow at most " +
                                         std::to_string(max_order) + " rows, got " +
                                         std::to_string(problem.rows));
  }
  const external::Lapack& lapack = external::lapack().table();
  return with_scalar(problem.dtype, [&]<class T>() { return plan_for<T>(lapack, problem); });
}

}  // namespace shoal::eig
