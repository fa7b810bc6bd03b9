#include "linalg/functions/spectral/lapack_route.hpp"

#include <algorithm>

#include "linalg/eigh/lapack_route.hpp"
#include "linalg/eigh_svd/recomposition.hpp"
#include "linalg/functions/spectral/plan.hpp"
#include "linalg/lapack/team.hpp"
#include "linalg/svd/lapack_route.hpp"
#include "operation/stages.hpp"

namespace shoal::functions {
namespace {

using lapack::as_output;

template <class T>
class HermitianSolver {
  using R = Real<T>;

  struct Arrays {
    lapack::Scratch stage;
    lapack::BlasWorkers<T> workers;
    T* weights;
    Output factors[2];
  };

 public:
  HermitianSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : eigh_(eigh::lapack_solver(
            stage_of(problem, Operation::eigh, {.upper = problem.options.upper}))),
        products_(routines, problem, problem.rows * problem.rows),
        function_(function_of(problem)),
        gives_factors_(problem.options.factors),
        n_(static_cast<int>(problem.rows)) {}

  static const char* routine() { return "gemm"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    return {eigh_.lay_out(scratch),
            products_.lay_out(scratch),
            scratch.take<T>(n_),
            {as_output(scratch.take_matrix<R>(n_)), as_output(scratch.take_matrix<T>(n_, n_))}};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays x) const {
    const std::span<const Output> factors =
        gives_factors_ ? buffers.outputs.last(2) : std::span<const Output>(x.factors);
    if (const auto info = eigh_.solve({buffers.inputs, factors}, index, x.stage); info != info_ok)
      return info;
    const StridedView<R> w = matrix_of<R>(factors[0], index);
    const eigh_svd::ScalarFunction<T> function(function_, n_, w(0, 0), w(n_ - 1, 0));
    const bool is_defined = eigh_svd::store_weighted(
        x.workers, n_, matrix_of<T>(factors[1], index), [&](int k) { return function(w(k, 0)); },
        x.weights, matrix_of<T>(buffers.outputs[0], index));
    return is_defined ? info_ok : info_outside_domain;
  }

 private:
  lapack::Solver eigh_;
  lapack::Products<T> products_;
  eigh_svd::SpectralFunction function_;
  bool gives_factors_;
  int n_;
};

template <class T>
class PolarSolver {
  struct Arrays {
    lapack::Scratch stage;
    lapack::BlasWorkers<T> workers;
    Output factors[3];
  };

 public:
  PolarSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : svd_(svd::lapack_solver(stage_of(problem, Operation::svd))),
        products_(routines, problem,
                  (problem.options.left ? problem.rows : problem.cols) *
                      std::max(problem.rows, problem.cols)),
        function_(function_of(problem)),
        gives_factors_(problem.options.factors),
        m_(static_cast<int>(problem.rows)),
        n_(static_cast<int>(problem.cols)) {}

  static const char* routine() { return "gemm"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const int k = std::min(m_, n_);
    return {svd_.lay_out(scratch),
            products_.lay_out(scratch),
            {as_output(scratch.take_matrix<T>(m_, k)), as_output(scratch.take_matrix<Real<T>>(k)),
             as_output(scratch.take_matrix<T>(k, n_))}};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays x) const {
    const std::span<const Output> factors =
        gives_factors_ ? buffers.outputs.last(3) : std::span<const Output>(x.factors);
    if (const auto info = svd_.solve({buffers.inputs, factors}, index, x.stage); info != info_ok)
      return info;
    return eigh_svd::store_polar_of_outputs<T>(
        x.workers, function_, buffers.inputs[0], m_, n_,
        {factors[0], factors[1], transposed(factors[2]), buffers.outputs[0], buffers.outputs[1]},
        index);
  }

 private:
  lapack::Solver svd_;
  lapack::Products<T> products_;
  eigh_svd::SpectralFunction function_;
  bool gives_factors_;
  int m_;
  int n_;
};

}  // namespace

Plan plan_spectral_by_lapack(const Plan& factorization, const Problem& problem) {
  if (problem.operation == Operation::polar)
    return lapack::plan_products_after<PolarSolver>(factorization, problem);
  return lapack::plan_products_after<HermitianSolver>(factorization, problem);
}

}  // namespace shoal::functions
