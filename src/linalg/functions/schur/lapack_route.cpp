#include "linalg/functions/schur/lapack_route.hpp"

#include <algorithm>
#include <vector>

#include "linalg/eig/lapack_route.hpp"
#include "linalg/functions/schur/pipeline.hpp"
#include "linalg/functions/schur/serial_reorder.hpp"
#include "linalg/functions/schur/stages.hpp"
#include "linalg/lapack/team.hpp"
#include "operation/one_matrix.hpp"

namespace shoal::functions {
namespace {

/// The pipeline's Storage, once LAPACK has filled the forms.
template <class T>
struct Forms {
  using View = MatrixView<T, Memory::device>;

  struct Side {
    lapack::Scratch stage;
    int n;
    View t;
    View z;
    int* starts;
    std::uint8_t* marks;
  };

  Side sides[2];
  View of_solution;
  View of_spare;

  /// LAPACK's T is at the scale of A, where it may have overflowed.
  [[nodiscard]] std::int32_t find(const LaneTeam& /*team*/, int side, int& /*exponent*/) const {
    const Side& own = sides[side];
    return all_finite(lapack::as_matrix(own.t, own.n, own.n)) ? info_ok : info_outside_domain;
  }

  [[nodiscard]] SchurForm<T, Memory::device> form(int side, int exponent) const {
    const Side& own = sides[side];
    const auto t = HessenbergView<T, Memory::device>::in_place(
        reinterpret_cast<std::byte*>(own.t.data), own.t.col_stride);
    return {t, own.z, own.n, exponent, own.starts, own.marks};
  }

  [[nodiscard]] View solution() const { return of_solution; }
  [[nodiscard]] View spare() const { return of_spare; }
};

template <class T>
class SchurSolver {
  struct Arrays {
    lapack::BlasWorkers<T> workers;
    Forms<T> forms;
  };

 public:
  SchurSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : job_(job_for(problem)),
        shapes_(problem),
        products_(routines, problem, std::int64_t{largest_order(job_)} * largest_order(job_)) {
    for (int side = 0; side < job_.sides(); ++side) {
      stages_.push_back(
          eig::lapack_solver(schur_of(problem, job_.order(side)), lapack::system_tables));
    }
  }

  static const char* routine() { return "gemm"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const auto view = [&](int rows, int cols) { return lapack::take_view<T>(scratch, rows, cols); };
    Arrays x{
        products_.lay_out(scratch),
        {{}, view(job_.rows, job_.cols), view(job_.rows, std::max(job_.cols, min_spare_cols))}};
    for (int side = 0; side < job_.sides(); ++side) {
      const int n = job_.order(side);
      x.forms.sides[side] = {
          stages_[side].lay_out(scratch), n, view(n, n), view(n, n), scratch.take<int>(n + 1),
          scratch.take<std::uint8_t>(n)};
    }
    return x;
  }

  std::int32_t solve(const Buffers& batch, std::int64_t index, const Arrays& x) const {
    const OneMatrix matrix(batch, shapes_, index);
    const Buffers buffers = matrix.buffers();
    std::int32_t info = info_ok;
    for (int side = 0; side < job_.sides(); ++side) {
      const auto& own = x.forms.sides[side];
      const Output outputs[] = {as_output(lapack::as_matrix(own.t, own.n, own.n)),
                                as_output(lapack::as_matrix(own.z, own.n, own.n))};
      info = stages_[side].solve({buffers.inputs.subspan(side, 1), outputs}, 0, own.stage);
      if (info != info_ok) return info;
    }
    SchurJob job = job_;
    std::ranges::copy(buffers.inputs, job.inputs);
    std::ranges::copy(buffers.outputs, job.outputs);
    job.info = &info;
    SchurPipeline<T, void, lapack::BlasTeam<T>, Forms<T>>(x.workers, job, 0, x.forms).run();
    return info;
  }

 private:
  SchurJob job_;
  OperandShapes shapes_;
  lapack::Products<T> products_;
  std::vector<lapack::Solver> stages_;
};

}  // namespace

Plan plan_from_schur_by_lapack(const Plan& schur, const Problem& problem) {
  return lapack::plan_products_after<SchurSolver>(schur, problem);
}

}  // namespace shoal::functions
