#include "linalg/svd/lapack_route.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "core/views.hpp"
#include "linalg/lapack/blas.hpp"
#include "linalg/lapack/plan.hpp"
#include "linalg/svd/by_steps.hpp"

namespace shoal::svd {
namespace {

using lapack::Int;

/// From this ratio of the sides, a QR comes first. The drivers would make one too, but only after a
/// slow pass over the whole matrix.
constexpr Int qr_aspect = 8;
/// Room for the blocks of reflectors that any LAPACK likes.
constexpr Int qr_block = 64;

enum class Driver : std::uint8_t { divide_and_conquer, iteration };

/// LAPACK is faster on a tall matrix, so it gets a wide one transposed. The factors then come back
/// transposed and exchanged.
template <class T>
class LapackSolver {
  using R = Real<T>;

  /// Of the tall matrix, column-major with no padding.
  struct Arrays {
    T* a;
    R* values;
    T* u;
    T* vh;
    T* work;
    R* reals;
    Int* integers;
    T* tau = nullptr;  ///< this and the next two: for the QR that comes first
    T* triangle = nullptr;
    T* triangle_u = nullptr;
    typename BySteps<T>::Arrays of_steps{};
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        m_(static_cast<Int>(std::max(problem.rows, problem.cols))),
        n_(static_cast<Int>(std::min(problem.rows, problem.cols))),
        wide_(problem.rows < problem.cols),
        vectors_(problem.options.vectors),
        full_(vectors_ && problem.options.full),
        starts_with_qr_(!full_ && m_ / qr_aspect >= n_ && routines.qr != nullptr &&
                        routines.form_q != nullptr && routines.multiply != nullptr),
        steps_{&routines, driver_rows(), n_, vectors_ ? u_columns() : 0},
        in_simd_(steps_.serve(problem)) {
    if (routines.svd == nullptr) lapack::fail_without(problem, routine());
    if (routines.svd_by_iteration == nullptr) lapack::fail_without(problem, "gesvd");
    work_size_ =
        std::max(best_work_size(Driver::divide_and_conquer), best_work_size(Driver::iteration));
    if (starts_with_qr_) work_size_ = std::max(work_size_, qr_block * n_);
  }

  [[nodiscard]] std::string routine() const {
    return in_simd_ ? std::string("bdsdc") + lapack::with_simd_reflectors : "gesdd";
  }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const std::int64_t m = m_;
    const std::int64_t n = n_;
    const std::int64_t square = starts_with_qr_ ? n * n : 0;
    // No query answers for the real workspace: this covers what either driver documents.
    const std::int64_t reals = n * (7 + (vectors_ ? std::max(5 * n, 2 * (driver_rows() + n)) : 0));
    return {scratch.take<T>(m * n),
            scratch.take<R>(n),
            scratch.take<T>(vectors_ ? m * u_columns() : 1),
            scratch.take<T>(vectors_ ? n * n : 1),
            scratch.take<T>(work_size_),
            scratch.take<R>(is_complex_v<T> ? reals : 0),
            scratch.take<Int>(8 * n),
            scratch.take<T>(n),
            scratch.take<T>(square),
            scratch.take<T>(square),
            in_simd_ ? steps_.lay_out(scratch) : typename BySteps<T>::Arrays{}};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    const auto tall = [&](auto batch) { return wide_ ? transposed(batch) : batch; };
    const auto a = lapack::columns(x.a, m_, n_);
    for (const Driver driver : {Driver::divide_and_conquer, Driver::iteration}) {
      lapack::copy(lapack::input<T>(tall(buffers.inputs[0]), index, m_, n_), a);
      const std::optional<R> unscale = lapack::scale_for_lapack(a);
      if (!unscale) return info_not_finite;
      const Int info =
          starts_with_qr_ ? factorize_by_qr(driver, x) : factorize(driver, x, work_size_);
      if (info != 0 || !results_are_finite(x)) continue;
      // LAPACK can return a negative zero.
      lapack::assign(lapack::output<R>(buffers.outputs[vectors_ ? 1 : 0], index, n_),
                     [&](Int i, Int) { return std::fabs(x.values[i]) * *unscale; });
      if (vectors_) store_vectors(x, buffers, index);
      return info_ok;
    }
    return lapack::info_declined;
  }

 private:
  [[nodiscard]] Int u_columns() const { return full_ ? m_ : n_; }
  [[nodiscard]] Int driver_rows() const { return starts_with_qr_ ? n_ : m_; }

  [[nodiscard]] Int best_work_size(Driver driver) const {
    T unused{};
    R unused_real{};
    Int unused_integer = 0;
    T answer{};
    factorize(driver,
              {&unused, &unused_real, &unused, &unused, &answer, &unused_real, &unused_integer},
              -1);
    return lapack::queried_size(answer);
  }

  /// Returns LAPACK's info. With a `work_size` of -1, only puts the best size in `work[0]`.
  Int factorize(Driver driver, const Arrays& x, Int work_size) const {
    if (in_simd_ && driver == Driver::divide_and_conquer && work_size > 0)
      return steps_.decompose(x.a, x.values, x.u, x.vh, x.of_steps);
    const Int m = driver_rows();
    const char* job = full_ ? "A" : "S";
    if (!vectors_) job = "N";
    Int info = 0;
    const auto call = [&](auto... real_work) {
      if (driver == Driver::divide_and_conquer) {
        routines_->svd(job, &m, &n_, x.a, &m, x.values, x.u, &m, x.vh, &n_, x.work, &work_size,
                       real_work..., x.integers, &info, 1);
      } else {
        routines_->svd_by_iteration(job, job, &m, &n_, x.a, &m, x.values, x.u, &m, x.vh, &n_,
                                    x.work, &work_size, real_work..., &info, 1, 1);
      }
    };
    if constexpr (is_complex_v<T>) {
      call(x.reals);
    } else {
      call();
    }
    return info;
  }

  [[nodiscard]] Int factorize_by_qr(Driver driver, const Arrays& x) const {
    const auto a = lapack::columns(x.a, m_, n_);
    const auto triangle = lapack::columns(x.triangle, n_, n_);
    Int ignored = 0;
    routines_->qr(&m_, &n_, x.a, &m_, x.tau, x.work, &work_size_, &ignored);
    lapack::copy(a.block(0, 0, n_, n_), triangle);
    lapack::clear_below(triangle);
    Arrays of_triangle = x;
    of_triangle.a = x.triangle;
    of_triangle.u = x.triangle_u;
    const Int info = factorize(driver, of_triangle, work_size_);
    if (info != 0 || !vectors_) return info;
    routines_->form_q(&m_, &n_, &n_, x.a, &m_, x.tau, x.work, &work_size_, &ignored);
    lapack::multiply_into(*routines_, a, lapack::columns(x.triangle_u, n_, n_),
                          lapack::columns(x.u, m_, n_));
    return info;
  }

  [[nodiscard]] bool results_are_finite(const Arrays& x) const {
    if (!lapack::all_finite(lapack::columns(x.values, n_))) return false;
    return !vectors_ || (lapack::all_finite(lapack::columns(x.u, m_, u_columns())) &&
                         lapack::all_finite(lapack::columns(x.vh, n_, n_)));
  }

  void store_vectors(const Arrays& x, const Buffers& buffers, std::int64_t index) const {
    // Each factor's vectors are columns. Those of vh go where the matrix was.
    const auto of_u = lapack::columns(x.u, m_, u_columns());
    const auto of_vh = lapack::columns(x.a, n_, n_);
    lapack::copy(lapack::columns(x.vh, n_, n_).transposed(), of_vh);
    const lapack::Matrix<T>& left = wide_ ? of_vh : of_u;
    const lapack::Matrix<T>& right = wide_ ? of_u : of_vh;
    for (Int j = 0; j < right.cols; ++j) {
      const T turn = conj(lapack::fix_phase(&right(0, j), right.rows));
      if (j >= n_ || turn == T{1}) continue;
      T* const column = &left(0, j);
      std::transform(column, column + left.rows, column, [turn](T entry) { return entry * turn; });
    }
    lapack::copy(left, lapack::output<T>(buffers.outputs[0], index, left.rows, left.cols));
    lapack::copy(right.transposed(),
                 lapack::output<T>(buffers.outputs[2], index, right.cols, right.rows));
  }

  const external::LapackRoutines<T>* routines_;
  Int m_;
  Int n_;
  bool wide_;
  bool vectors_;
  bool full_;
  bool starts_with_qr_;
  BySteps<T> steps_;
  bool in_simd_;
  Int work_size_ = 0;
};

}  // namespace

lapack::Solver lapack_solver(const Problem& problem) {
  const auto m = static_cast<double>(std::max(problem.rows, problem.cols));
  const auto n = static_cast<double>(std::min(problem.rows, problem.cols));
  const bool vectors = problem.options.vectors;
  lapack::require_indexable(problem, m * (vectors && problem.options.full ? m : n));
  // With vectors, gesdd works in up to six n x n arrays.
  if (vectors) lapack::require_indexable(problem, 6 * n * n);
  return lapack::solver_of<LapackSolver>(problem, lapack::system_tables);
}

Plan plan_lapack(const Problem& problem) {
  return lapack::plan_batch(problem, lapack_solver(problem));
}

}  // namespace shoal::svd
