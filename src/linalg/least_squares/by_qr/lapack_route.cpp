#include "linalg/least_squares/by_qr/lapack_route.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "linalg/lapack/substitution.hpp"
#include "linalg/least_squares/by_qr/certificate.hpp"
#include "linalg/least_squares/by_qr/layout.hpp"
#include "linalg/least_squares/by_qr/svd_route.hpp"
#include "linalg/least_squares/plan.hpp"
#include "operation/one_matrix.hpp"
#include "team/scaling.hpp"

namespace shoal::least_squares {
namespace {

using lapack::Int;

/// The steps of gels, for a matrix whose rank is certified. It factors the adjoint of a wide one.
/// Any matrix that would need scaling or its singular values goes to the svd, and one that only
/// needs refinement to the native route.
template <class T>
class LapackSolver {
  using R = Real<T>;

  struct Arrays {
    T* a;
    T* x;
    T* inverse;
    T* tau;
    T* work;
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        shapes_(problem),
        wide_(problem.rows < problem.cols),
        is_refined_(is_refined(problem)),
        rtol_(rtol_of(problem)),
        m_(static_cast<Int>(long_side(problem))),
        n_(static_cast<Int>(short_side(problem))),
        sides_(static_cast<Int>(problem.right_hand_sides)) {
    if (routines.qr == nullptr || routines.apply_q == nullptr ||
        routines.invert_triangle == nullptr) {
      lapack::fail_without(problem, "geqrf, ormqr or trtri");
    }
    lapack::require_substitution(routines, problem);
    Problem one = problem;
    one.batch = 1;
    by_svd_ = plan_svd_route(one, {}, problem.backend);
    T answers[2] = {};
    Int ignored = 0;
    const Int query = -1;
    routines.qr(&m_, &n_, answers, &m_, answers, &answers[0], &query, &ignored);
    routines.apply_q("L", "N", &m_, &sides_, &n_, answers, &m_, answers, answers, &m_, &answers[1],
                     &query, &ignored, 1, 1);
    work_size_ = std::max({lapack::queried_size(answers[0]), lapack::queried_size(answers[1]), 1});
  }

  static const char* routine() { return "geqrf"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const Arrays x{
        scratch.take<T>(std::int64_t{m_} * n_), scratch.take<T>(std::int64_t{m_} * sides_),
        scratch.take<T>(std::int64_t{n_} * n_), scratch.take<T>(n_), scratch.take<T>(work_size_)};
    // The svd's workspace starts where these do.
    if (by_svd_.workspace_bytes > scratch.size())
      scratch.take<std::byte>(static_cast<std::int64_t>(by_svd_.workspace_bytes - scratch.size()) +
                              64);
    return x;
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    const auto certificate = load(buffers, index, x) ? factor_and_certify(x) : std::nullopt;
    if (certificate && certificate->has_full_rank()) {
      if (is_refined_ && certificate->is_ill_conditioned()) return lapack::info_declined;
      store_solution(buffers, index, x);
      matrix_of<std::int32_t>(buffers.outputs[1], index)(0, 0) = n_;
      return info_ok;
    }
    const OneMatrix matrix(buffers, shapes_, index);
    std::int32_t info = info_ok;
    by_svd_.enqueue({matrix.buffers().inputs, matrix.buffers().outputs, &info},
                    {x.a, by_svd_.workspace_bytes}, nullptr);
    return info;
  }

 private:
  static bool is_in_range(R peak) {
    return peak == 0 || std::abs(exponent_of(peak)) <= lapack::unscaled_exponent<R>;
  }

  /// Returns whether the matrix is finite, and all is in range.
  bool load(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    const auto a = lapack::columns(x.a, m_, n_);
    const Input& given = buffers.inputs[0];
    lapack::copy(lapack::input<T>(wide_ ? transposed(given) : given, index, m_, n_), a);
    if (wide_) lapack::conjugate(a);
    bool is_plain = is_in_range(lapack::peak(a));
    if (sides_ == 0) return is_plain;
    const Int rows = wide_ ? n_ : m_;
    const auto b = lapack::columns(x.x, m_, sides_);
    lapack::copy(lapack::input<T>(buffers.inputs[1], index, rows, sides_),
                 b.block(0, 0, rows, sides_));
    for (Int j = 0; j < sides_; ++j) {
      std::fill(&b(0, j) + rows, &b(0, j) + m_, T{0});
      if (const R peak = lapack::peak(b.block(0, j, rows, 1)); is_finite(peak)) {
        is_plain &= is_in_range(peak);
      } else {
        std::fill_n(&b(0, j), m_, not_a_number<T>());
      }
    }
    return is_plain;
  }

  [[nodiscard]] lapack::Triangle<T> triangle(const Arrays& x) const {
    return {.a = lapack::columns(x.a, m_, n_).block(0, 0, n_, n_), .upper = true};
  }

  [[nodiscard]] std::optional<Certificate<R>> factor_and_certify(const Arrays& x) const {
    Int info = 0;
    routines_->qr(&m_, &n_, x.a, &m_, x.tau, x.work, &work_size_, &info);
    const auto r = triangle(x).a;
    const auto inverse = lapack::columns(x.inverse, n_, n_);
    // Transposed, so that the inverse's rows are contiguous.
    lapack::copy(r.transposed(), inverse);
    routines_->invert_triangle("L", "N", &n_, x.inverse, &n_, &info, 1, 1);
    if (info != 0) return std::nullopt;
    Certificate<R> certificate(rtol_);
    for (Int j = 0; j < n_; ++j) {
      certificate.add(j, n_, [&](int i) { return r(i, j); }, [&](int i) { return inverse(i, j); });
    }
    return certificate;
  }

  void store_solution(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    if (sides_ == 0) return;
    const char* const adjoint = is_complex_v<T> ? "C" : "T";
    Int ignored = 0;
    const auto b = lapack::columns(x.x, m_, sides_);
    const auto top = b.block(0, 0, n_, sides_);
    if (wide_) lapack::substitute(*routines_, triangle(x).adjoint(), top);
    const Int work_size = lapack::work_to_apply_q(sides_, work_size_);
    routines_->apply_q("L", wide_ ? "N" : adjoint, &m_, &sides_, &n_, x.a, &m_, x.tau, x.x, &m_,
                       x.work, &work_size, &ignored, 1, 1);
    if (!wide_) lapack::substitute(*routines_, triangle(x), top);
    const auto solution = wide_ ? b : top;
    lapack::copy(solution, lapack::output<T>(buffers.outputs[0], index, solution.rows, sides_));
  }

  const external::LapackRoutines<T>* routines_;
  OperandShapes shapes_;
  Plan by_svd_;
  bool wide_;
  bool is_refined_;
  double rtol_;
  Int m_;
  Int n_;
  Int sides_;
  Int work_size_ = 0;
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  if (is_too_long_for_lapack_qr(problem)) return plan_svd_route(problem, {}, Backend::vendor);
  lapack::require_indexable(
      problem, static_cast<double>(long_side(problem) *
                                   std::max(short_side(problem), problem.right_hand_sides)));
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::least_squares
