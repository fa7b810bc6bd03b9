#include "linalg/lapack/plan.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "core/failure.hpp"
#include "operation/one_matrix.hpp"
#include "platform/cpu/sharing.hpp"
#include "platform/cpu/thread_pool.hpp"
#include "shoal/threads.hpp"

namespace shoal::lapack {
namespace {

/// OpenBLAS has a fixed number of buffers for its callers, and ends the process when they run out.
constexpr std::int64_t max_callers = 64;

/// Matrices per chunk: enough to be worth waking a thread for.
std::int64_t grain_for(const Problem& problem) {
  return std::max<std::int64_t>(1, 256 / (problem.rows * problem.cols));
}

/// Whether one matrix is at least the work of a square of order 1,024.
bool is_large(const Problem& problem) {
  const std::int64_t depth = std::min(problem.rows, problem.cols) + problem.right_hand_sides;
  return static_cast<double>(problem.rows * problem.cols) * static_cast<double>(depth) >= 0x1p30;
}

/// For a single worker. OpenBLAS's threads spin for a tenth of a second after a call, and stall a
/// framework's own, which spin too. Only a large matrix repays that.
int blas_threads_for(const Problem& problem) {
  const int threads = cpu_threads();
  return cpu::shares_processors() && !is_large(problem) ? 1 : threads;
}

/// One thread per matrix, unless the matrices are so large and so few that the BLAS's own threads
/// gain more, which is taken to be a factor of one per 256 of the shorter side.
int workers_for(const Problem& problem) {
  const std::int64_t threads = cpu_threads();
  if (is_large(problem) &&
      problem.batch < std::min(threads, std::min(problem.rows, problem.cols) / 256))
    return 1;
  const std::int64_t chunks = (problem.batch - 1) / grain_for(problem) + 1;
  return static_cast<int>(std::min({chunks, threads, max_callers}));
}

void fill_with_nan(const std::vector<OperandShape>& shapes, const Buffers& buffers,
                   std::int64_t index) {
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    const auto fill = [&]<class T>(T value) {
      assign(output<T>(buffers.outputs[k], index, static_cast<Int>(shapes[k].rows),
                       static_cast<Int>(shapes[k].cols)),
             [value](Int, Int) { return value; });
    };
    if (shapes[k].dtype == Dtype::int32) {
      fill(Int{0});
    } else {
      with_scalar(shapes[k].dtype, [&]<class T>() { fill(not_a_number<T>()); });
    }
  }
}

std::int32_t solve_natively(const Problem& problem, const Buffers& buffers, std::int64_t index,
                            Workspace workspace) {
  const OneMatrix matrix(buffers, OperandShapes(problem), index);
  const Buffers one = matrix.buffers();
  std::int32_t info = info_ok;
  plan_one_natively(problem, {}).enqueue({one.inputs, one.outputs, &info}, workspace, nullptr);
  return info;
}

}  // namespace

const external::LapackTables& system_tables() { return external::lapack().table().tables(); }

std::string typed_name(const Problem& problem, const std::string& routine) {
  return PerScalar<char>{'s', 'd', 'c', 'z'}[problem.dtype] + routine;
}

void require_indexable(const Problem& problem, double entries) {
  if (entries <= std::numeric_limits<Int>::max()) return;
  fail(problem, Status::unavailable,
       shape_text(problem) +
           " is too large for LAPACK's 32-bit integers; use backend auto or native");
}

void fail_without(const Problem& problem, const std::string& routine) {
  fail(problem, Status::unavailable,
       "the LAPACK from " + external::lapack().status().detail + " has no " +
           typed_name(problem, routine));
}

Plan plan_batch(const Problem& problem, const Solver& solver) {
  Scratch native;
  native.take<std::byte>(static_cast<std::int64_t>(native_workspace_per_matrix(problem)));
  const std::size_t scratch_bytes = std::max(solver.scratch_bytes, native.size());
  const int workers = workers_for(problem);
  const auto enqueue = [=, shapes = output_shapes(problem)](const Buffers& buffers,
                                                            Workspace workspace, Stream) {
    external::BlasThreads& blas = external::lapack().table().threads();
    const int blas_threads = workers > 1 ? 1 : blas_threads_for(problem);
    // A vector that lies across two cache lines takes twice as long to store.
    const auto address = reinterpret_cast<std::uintptr_t>(workspace.data);
    std::byte* const first_line =
        static_cast<std::byte*>(workspace.data) + (round_up(address, Scratch::line) - address);
    const auto solve_chunk = [&](int worker, std::int64_t begin, std::int64_t end) {
      const external::BlasThreads::ThreadLimit own_limit(blas, blas_threads);
      std::byte* const memory = first_line + static_cast<std::size_t>(worker) * scratch_bytes;
      for (std::int64_t index = begin; index < end; ++index) {
        std::int32_t info = solver.solve(buffers, index, Scratch(memory));
        if (info == info_not_finite) fill_with_nan(shapes, buffers, index);
        if (info == info_declined) {
          info = solve_natively(problem, buffers, index, {memory, scratch_bytes});
        }
        if (buffers.info != nullptr) buffers.info[index] = info;
      }
    };
    const external::BlasThreads::ProcessLimit limit(blas, blas_threads);
    cpu::parallel_for(problem.batch, grain_for(problem), workers, solve_chunk);
  };
  return {.problem = problem,
          .device = {},
          .route = Backend::vendor,
          .kernel = "LAPACK " + solver.routine,
          .workspace_bytes = static_cast<std::size_t>(workers) * scratch_bytes + Scratch::line,
          .capturable = false,
          .enqueue = enqueue};
}

}  // namespace shoal::lapack
