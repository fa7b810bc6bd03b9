#include "linalg/functions/exponential/lapack_route.hpp"

#include <array>

#include "linalg/functions/exponential/program.hpp"
#include "linalg/lapack/team.hpp"

namespace shoal::functions {
namespace {

template <class T>
class ExponentialSolver {
  using View = MatrixView<T, Memory::device>;
  using Slots = std::array<View, Exponential::needs.slots>;

  struct Arrays {
    lapack::BlasWorkers<T> workers;
    Slots slots;
  };

  /// As the kernels' Context.
  struct Context {
    const Job& job;
    std::int64_t item;
    int rows;
    Slots slots;

    [[nodiscard]] View slot(int k) const { return slots[k]; }
    [[nodiscard]] InputView<T> input(int k) const { return {job.inputs[k], item}; }
    [[nodiscard]] StridedView<T> output() const { return matrix_of<T>(job.outputs[0], item); }
  };

 public:
  ExponentialSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : products_(routines, problem, problem.rows * problem.rows),
        n_(static_cast<int>(problem.rows)) {}

  static const char* routine() { return "gemm"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    Arrays arrays{products_.lay_out(scratch), {}};
    for (View& slot : arrays.slots) slot = lapack::take_view<T>(scratch, n_, n_);
    return arrays;
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays arrays) const {
    // The slots are column-major, and exp(A^T) is exp(A)^T.
    const bool turns = matrix_of<T>(buffers.outputs[0], index).by_rows();
    Job job;
    job.rows = job.cols = n_;
    job.inputs[0] = turns ? transposed(buffers.inputs[0]) : buffers.inputs[0];
    job.outputs[0] = turns ? transposed(buffers.outputs[0]) : buffers.outputs[0];
    return run_program<T>(Exponential{}, arrays.workers, Context{job, index, n_, arrays.slots});
  }

 private:
  lapack::Products<T> products_;
  int n_;
};

}  // namespace

Plan plan_exponential_by_blas(const Problem& problem) {
  Plan whole = lapack::plan_with<ExponentialSolver>(problem);
  whole.kernel = "Taylor polynomial, with products by " + whole.kernel;
  return whole;
}

}  // namespace shoal::functions
