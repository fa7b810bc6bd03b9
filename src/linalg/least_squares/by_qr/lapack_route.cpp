#include "linalg/least_squares/by_qr/lapack_route.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "linalg/lapack/reflectors.hpp"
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
    T* powers;  ///< two squares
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
        sides_(static_cast<Int>(problem.right_hand_sides)),
        in_simd_(lapack::reflects_in_simd(problem, m_, n_)),
        applies_in_simd_(lapack::reflects_in_simd(problem, m_, sides_)) {
    if (routines.qr == nullptr || routines.apply_q == nullptr)
      lapack::fail_without(problem, "geqrf or ormqr");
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
    if (in_simd_ || applies_in_simd_)
      work_size_ = std::max(work_size_, lapack::Reflectors<T>::work_size(m_));
  }

  [[nodiscard]] std::string routine() const {
    return std::string("geqrf") + (in_simd_ ? lapack::with_simd_reflectors : "");
  }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const Arrays x{scratch.take<T>(std::int64_t{m_} * n_),
                   scratch.take<T>(std::int64_t{m_} * sides_),
                   scratch.take<T>(std::int64_t{n_} * n_),
                   scratch.take<T>(2 * std::int64_t{n_} * n_),
                   scratch.take<T>(n_),
                   scratch.take<T>(work_size_)};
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

  [[nodiscard]] lapack::Reflectors<T> in_simd(const Arrays& x) const {
    return {lapack::columns(x.a, m_, n_), x.tau, x.work};
  }

  [[nodiscard]] std::optional<Certificate<R>> factor_and_certify(const Arrays& x) const {
    Int info = 0;
    if (in_simd_) {
      in_simd(x).factor(*routines_);
    } else {
      routines_->qr(&m_, &n_, x.a, &m_, x.tau, x.work, &work_size_, &info);
    }
    const auto r = triangle(x).a;
    if (lapack::diagonal_info(r) != info_ok) return std::nullopt;
    const auto inverse = transposed_inverse(x);
    const auto certify = [&](double rtol) {
      Certificate<R> certificate(rtol);
      for (Int j = 0; j < n_; ++j) {
        certificate.add(
            j, n_, [&](int i) { return r(i, j); }, [&](int i) { return inverse(i, j); });
      }
      return certificate;
    };
    const Certificate<R> certificate = certify(rtol_);
    // The Frobenius norm is up to sqrt(n) times the largest singular value. Where that may be the
    // only cause of doubt, a closer bound costs far less than the svd.
    if (certificate.has_full_rank() || routines_->multiply == nullptr ||
        !certify(rtol_ / std::sqrt(n_)).has_full_rank()) {
      return certificate;
    }
    return certify(rtol_ * largest_share(x));
  }

  /// The inverse's rows, as columns. OpenBLAS's trtri is unblocked up to orders of several hundred.
  [[nodiscard]] lapack::Matrix<T> transposed_inverse(const Arrays& x) const {
    constexpr Int panel = 48;
    const auto inverse = lapack::columns(x.inverse, n_, n_);
    std::fill_n(x.inverse, std::int64_t{n_} * n_, T{0});
    for (Int j = 0; j < n_; ++j) inverse(j, j) = T{1};
    for (Int j = 0; j < n_; j += panel) {
      const Int order = n_ - j;
      lapack::substitute(
          *routines_, {.a = triangle(x).a.block(j, j, order, order).transposed(), .upper = false},
          inverse.block(j, j, order, std::min(panel, order)));
    }
    return inverse;
  }

  /// A bound on R's largest singular value over its Frobenius norm: the singular values' 8-norm
  /// over their 2-norm.
  [[nodiscard]] double largest_share(const Arrays& x) const {
    const std::int64_t entries = std::int64_t{n_} * n_;
    const auto norm = [&](const lapack::Matrix<T>& a) {
      double square = 0;
      for (std::int64_t k = 0; k < entries; ++k) square += abs_squared(a.data()[k]);
      return std::sqrt(square);
    };
    const auto gram = [&](const lapack::Matrix<T>& a, const lapack::Matrix<T>& product) {
      const T one{1};
      const T zero{0};
      routines_->multiply("C", "N", &n_, &n_, &n_, &one, a.parts, &n_, a.parts, &n_, &zero,
                          product.data(), &n_, 1, 1);
    };
    const auto first = lapack::columns(x.powers, n_, n_);
    const auto second = lapack::columns(x.powers + entries, n_, n_);
    lapack::copy(triangle(x).a, first);
    lapack::clear_below(first);
    lapack::scale(first, static_cast<R>(1 / norm(first)));
    gram(first, second);
    gram(second, first);
    return std::sqrt(std::sqrt(norm(first)));
  }

  void store_solution(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    if (sides_ == 0) return;
    const char* const adjoint = is_complex_v<T> ? "C" : "T";
    Int ignored = 0;
    const auto b = lapack::columns(x.x, m_, sides_);
    const auto top = b.block(0, 0, n_, sides_);
    if (wide_) lapack::substitute(*routines_, triangle(x).adjoint(), top);
    if (applies_in_simd_) {
      in_simd(x).apply(b, !wide_);
    } else {
      const Int work_size = lapack::work_to_apply_q(sides_, work_size_);
      routines_->apply_q("L", wide_ ? "N" : adjoint, &m_, &sides_, &n_, x.a, &m_, x.tau, x.x, &m_,
                         x.work, &work_size, &ignored, 1, 1);
    }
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
  bool in_simd_;
  bool applies_in_simd_;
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
