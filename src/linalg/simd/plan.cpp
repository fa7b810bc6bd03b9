#include "linalg/simd/plan.hpp"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/dispatch.hpp"
#include "core/failure.hpp"
#include "linalg/functions/spectral/plan.hpp"
#include "linalg/simd/binding.hpp"
#include "linalg/simd/tuning.hpp"
#include "operation/one_matrix.hpp"
#include "platform/cpu/thread_pool.hpp"
#include "shoal/threads.hpp"

namespace shoal::simd {
namespace {

/// The calling thread's own, kept from call to call. It is too large for a stack.
std::byte* scratch_of(int slots, InstructionSet set) {
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  thread_local std::vector<Line> lines;
  const std::size_t count = static_cast<std::size_t>(slots) * vector_bytes(set) / sizeof(Line) + 1;
  if (lines.size() < count) lines = std::vector<Line>(count);
  return lines.front().bytes;
}

class Runner {
 public:
  Runner(const Problem& problem, Family family, Plan scalar, InstructionSet set)
      : problem_(problem),
        family_(family),
        set_(set),
        shapes_(problem),
        scalar_(std::move(scalar)),
        function_(functions::function_of(problem)) {}

  [[nodiscard]] int lanes() const {
    return vector_bytes(set_) / static_cast<int>(input_alignment(problem_.dtype));
  }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return scalar_.workspace_bytes * problem_.batch;
  }

  void enqueue(const Buffers& buffers, Workspace workspace) const {
    Staging staging(problem_.dtype);
    const Call call{this, &buffers, static_cast<std::byte*>(workspace.data)};
    switch (family_) {
      case Family::cholesky:
        run(bind_cholesky(problem_, buffers, staging), staging, call);
        return;
      case Family::lu:
        run(bind_lu(problem_, buffers, staging), staging, call);
        return;
      case Family::tridiagonal:
        run(bind_tridiagonal(problem_, buffers, staging), staging, call);
        return;
      case Family::ldl_factor:
        run(bind_ldl_factor(problem_, buffers, staging), staging, call);
        return;
      case Family::ldl_solve:
        run(bind_ldl_solve(problem_, buffers, staging), staging, call);
        return;
      case Family::apply_q:
        run(bind_apply_q(problem_, buffers, staging), staging, call);
        return;
      case Family::qr:
        run(bind_qr(problem_, buffers, staging), staging, call);
        return;
      case Family::eigh:
        run(bind_eigh(problem_, buffers, staging, function_), staging, call);
        return;
      case Family::svd:
        run(bind_svd(problem_, buffers, staging), staging, call);
        return;
      case Family::eig:
        run(bind_eig(problem_, buffers, staging), staging, call);
        return;
      case Family::expm:
        run(bind_expm(problem_, buffers, staging), staging, call);
        return;
    }
    no_such_value("family");
  }

 private:
  struct Call {
    const Runner* runner;
    const Buffers* buffers;
    std::byte* workspace;
  };

  static void redo(const void* context, std::int64_t item) {
    const Call& call = *static_cast<const Call*>(context);
    const Plan& scalar = call.runner->scalar_;
    const OneMatrix one(*call.buffers, call.runner->shapes_, item);
    const Workspace own{call.workspace + item * scalar.workspace_bytes, scalar.workspace_bytes};
    scalar.enqueue(one.buffers(), own, nullptr);
  }

  template <class Job>
  void run(Job job, Staging& staging, const Call& call) const {
    job.traffic = staging.traffic();
    job.traffic.packs = packs_in_flight(staging.slots());
    job.traffic.info = call.buffers->info;
    job.traffic.redo = redo;
    job.traffic.context = &call;
    const auto share = [&](int /*worker*/, std::int64_t begin, std::int64_t end) {
      const Share own{begin, end, scratch_of(job.traffic.packs * job.traffic.slots, set_)};
      with_scalar(problem_.dtype, [&]<class T>() { launch<T>(set_, job, own); });
    };
    cpu::parallel_for(problem_.batch, packs_in_a_chunk(problem_, family_) * lanes(), cpu_threads(),
                      share);
  }

  Problem problem_;
  Family family_;
  InstructionSet set_;
  OperandShapes shapes_;
  Plan scalar_;
  eigh_svd::SpectralFunction function_;
};

}  // namespace

std::optional<Family> family_of(const Problem& problem) {
  using enum Operation;
  const Options& options = problem.options;
  if (problem.rows == 0 || problem.cols == 0) return std::nullopt;
  const auto family_if = [](bool serves, Family family) {
    return serves ? std::optional(family) : std::nullopt;
  };
  switch (problem.operation) {
    case cholesky:
      return Family::cholesky;
    case lu_factor:
    case inv:
    case det:
    case slogdet:
    case solve:
    case lu_solve:
    case cho_solve:
    case solve_triangular:
      return Family::lu;
    case tridiagonal_solve:
      return Family::tridiagonal;
    case ldl_factor:
      return Family::ldl_factor;
    case ldl_solve:
      return Family::ldl_solve;
    case apply_q:
      return Family::apply_q;
    case qr:
    case householder_product:
      return family_if(!options.pivoting, Family::qr);
    case eigh:
    case powmh:
    case from_eigh:
      return Family::eigh;
    case sqrtm:
    case logm:
      // A real number is a symmetric matrix.
      return family_if(options.hermitian || (problem.rows == 1 && !is_complex(problem.dtype)),
                       Family::eigh);
    case expm:
      return options.hermitian ? Family::eigh : Family::expm;
    case svd:
    case polar:
    case pinv:
      return Family::svd;
    case eig:
      return family_if(!options.left, Family::eig);
    default:
      return std::nullopt;
  }
}

Plan plan(const Problem& problem, Plan scalar, InstructionSet set) {
  const std::optional<Family> family = family_of(problem);
  if (!family) fail_unlisted(problem);
  const auto runner = std::make_shared<const Runner>(problem, *family, std::move(scalar), set);
  const std::string kernel = "SIMD, " + std::to_string(runner->lanes()) +
                             " matrices in the lanes of " + std::string(name(set));
  return {problem,
          {},
          Backend::native,
          kernel,
          runner->workspace_bytes(),
          true,
          [runner](const Buffers& buffers, Workspace workspace, Stream) {
            runner->enqueue(buffers, workspace);
          }};
}

}  // namespace shoal::simd
