#include "linalg/least_squares/lapack_route.hpp"

#include <algorithm>

#include "linalg/lapack/team.hpp"
#include "linalg/least_squares/plan.hpp"
#include "linalg/least_squares/spectrum.hpp"
#include "linalg/svd/lapack_route.hpp"
#include "operation/stages.hpp"

namespace shoal::least_squares {
namespace {

template <class T>
class SvdSolver {
  using R = Real<T>;

  struct Arrays {
    lapack::Scratch stage;
    lapack::BlasWorkers<T> workers;
    R* weights;
    MatrixView<T, Memory::device> projection;  ///< U^H b
  };

 public:
  SvdSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : svd_(svd::lapack_solver(stage_of(problem, Operation::svd))),
        products_(routines, problem,
                  std::max(problem.rows, problem.cols) *
                      std::max(std::min(problem.rows, problem.cols), problem.right_hand_sides)),
        inverts_(problem.operation == Operation::pinv) {
    job_.rows = static_cast<int>(problem.rows);
    job_.cols = static_cast<int>(problem.cols);
    job_.sides = static_cast<int>(problem.right_hand_sides);
    job_.rtol = rtol_of(problem);
  }

  static const char* routine() { return "gemm"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    return {svd_.lay_out(scratch), products_.lay_out(scratch), scratch.take<R>(job_.values()),
            lapack::take_view<T>(scratch, job_.values(), job_.sides)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays x) const {
    const auto factors = buffers.outputs.last(3);
    const std::int32_t info = svd_.solve({buffers.inputs.first(1), factors}, index, x.stage);
    if (info != info_ok) return info;
    Job job = job_;
    job.s = factors[1];
    // The native kernels recompute a value that has overflowed.
    if (!is_finite(matrix_of<R>(job.s, index)(0, 0))) return lapack::info_declined;

    const int k = job.values();
    const Spectrum<R> spectrum(job, index);
    const StridedView<T> u = matrix_of<T>(factors[0], index);
    const StridedView<T> vh = matrix_of<T>(factors[2], index);
    const StridedView<T> result = matrix_of<T>(buffers.outputs[0], index);
    // Scaling a and b alike keeps both U^H b and S^+ in range wherever x is.
    constexpr int reach = Limits<R>::digits;
    const R scale = inverts_ ? 1 : power_of_two<R>(-std::clamp(spectrum.excess(0), -reach, reach));
    for (int l = 0; l < k; ++l) x.weights[l] = spectrum.weight(l, scale);
    const auto weighted = [&](const auto& entry) {
      return [&](int l, int j) { return entry(l, j) * x.weights[l]; };
    };
    if (inverts_) {
      // As its adjoint, for which BLAS reads U in place.
      multiply<T>(x.workers, {job.rows, job.cols, k}, u, weighted(vh),
                  [&](int i, int j, T entry) { result(j, i) = conj(entry); });
      return info_ok;
    }
    const InputView<T> b(buffers.inputs[1], index);
    multiply<T>(
        x.workers, {k, job.sides, job.rows}, adjoint_of(u),
        [&](int i, int j) { return b(i, j) * scale; }, into(x.projection));
    multiply<T>(x.workers, {job.cols, job.sides, k}, adjoint_of(vh), weighted(x.projection),
                into(result));
    matrix_of<std::int32_t>(buffers.outputs[1], index)(0, 0) = spectrum.rank(k);
    return info_ok;
  }

 private:
  lapack::Solver svd_;
  lapack::Products<T> products_;
  bool inverts_;
  Job job_;
};

}  // namespace

Plan plan_products_by_blas(const Plan& svd, const Problem& problem) {
  return lapack::plan_products_after<SvdSolver>(svd, problem);
}

}  // namespace shoal::least_squares
