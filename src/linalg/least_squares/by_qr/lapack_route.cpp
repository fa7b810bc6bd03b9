#include "linalg/least_squares/by_qr/lapack_route.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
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

enum class Rank : std::uint8_t { full, full_but_ill_conditioned, in_doubt };

/// For rounding errors, as in the Certificate.
constexpr double margin = 2;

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
    T* scaled;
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
    const Arrays x{
        scratch.take<T>(std::int64_t{m_} * n_),
        scratch.take<T>(std::int64_t{m_} * sides_),
        scratch.take<T>(std::int64_t{n_} * n_),
        scratch.take<T>(std::int64_t{n_} * n_),
        scratch.take<T>(n_),
        scratch.take<T>(std::max<std::int64_t>(work_size_, lapack::substitution_work<T>(n_)))};
    // The svd's workspace starts where these do.
    if (by_svd_.workspace_bytes > scratch.size())
      scratch.take<std::byte>(static_cast<std::int64_t>(by_svd_.workspace_bytes - scratch.size()) +
                              64);
    return x;
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    const Rank rank = load(buffers, index, x) ? factor_and_certify(x) : Rank::in_doubt;
    if (rank != Rank::in_doubt) {
      if (is_refined_ && rank == Rank::full_but_ill_conditioned) return lapack::info_declined;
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

  [[nodiscard]] Rank factor_and_certify(const Arrays& x) const {
    Int info = 0;
    if (in_simd_) {
      in_simd(x).factor(*routines_);
    } else {
      routines_->qr(&m_, &n_, x.a, &m_, x.tau, x.work, &work_size_, &info);
    }
    const auto r = lapack::columns(x.a, m_, n_).block(0, 0, n_, n_);
    if (lapack::diagonal_info(r) != info_ok) return Rank::in_doubt;
    const auto inverse = inverse_of_triangle(x);
    Certificate<R> certificate(rtol_);
    double square = 0;
    double inverse_square = 0;
    for (Int j = 0; j < n_; ++j) {
      const double column = norm_of(&r(0, j), j + 1);
      const double row = norm_of(&inverse(j, j), n_ - j);
      // Only a line's norm counts.
      certificate.add(
          0, 1, [&](int) { return static_cast<R>(column); },
          [&](int) { return static_cast<R>(row); });
      square += column * column;
      inverse_square += (row * rtol_) * (row * rtol_);
    }
    // The Frobenius norm is up to sqrt(n) times the largest singular value. Where that may be the
    // only cause of doubt, a closer bound costs far less than the svd.
    const double bound = 1 / (margin * std::sqrt(inverse_square));
    if (!certificate.has_full_rank() && !(square < n_ * bound * bound && is_norm_below(bound, x)))
      return Rank::in_doubt;
    return certificate.is_ill_conditioned() ? Rank::full_but_ill_conditioned : Rank::full;
  }

  /// The 2-norm. Where the squares overflow, they are taken again with scaling.
  static double norm_of(T* entries, Int count) {
    const auto line = lapack::columns(entries, count);
    if (const R square = lapack::sum_of_squares(line); is_finite(square)) return std::sqrt(square);
    const R scale = unit_scale(lapack::peak(line));
    double square = 0;
    for (Int k = 0; k < count; ++k) square += abs_squared(entries[k] * scale);
    return std::sqrt(square) / scale;
  }

  /// It is row-major. OpenBLAS's trtri is unblocked up to orders of several hundred.
  [[nodiscard]] lapack::Matrix<T> inverse_of_triangle(const Arrays& x) const {
    constexpr Int panel = 32;
    const auto inverse = lapack::columns(x.inverse, n_, n_).transposed();
    std::fill_n(x.inverse, std::int64_t{n_} * n_, T{0});
    for (Int j = 0; j < n_; ++j) inverse(j, j) = T{1};
    for (Int end = n_; end > 0; end -= panel) {
      const Int width = std::min(panel, end);
      lapack::substitute(*routines_, {.a = triangle(x).a.block(0, 0, end, end), .upper = true},
                         inverse.block(0, end - width, end, width), x.work);
    }
    return inverse;
  }

  /// Whether the largest singular value of R is below `bound`: whether I - S^H S is positive
  /// definite, for S = R / bound. It overwrites the inverse.
  [[nodiscard]] bool is_norm_below(double bound, const Arrays& x) const {
    constexpr Int panel = 48;
    if (routines_->multiply == nullptr || routines_->cholesky == nullptr) return false;
    const auto s = lapack::columns(x.scaled, n_, n_);
    const auto rest = lapack::columns(x.inverse, n_, n_);
    lapack::copy(triangle(x).a, s);
    lapack::clear_below(s);
    lapack::scale(s, static_cast<R>(1 / bound));
    const T minus_one{-1};
    const T zero{0};
    for (Int j = 0; j < n_; j += panel) {
      const Int rows = n_ - j;
      const Int cols = std::min(panel, rows);
      const Int depth = j + cols;
      routines_->multiply("C", "N", &rows, &cols, &depth, &minus_one, s.at(0, j), &n_, s.at(0, j),
                          &n_, &zero, &rest(j, j), &n_, 1, 1);
    }
    // The Frobenius norm of S^H S often settles it, and costs next to nothing.
    double square = 0;
    for (Int j = 0; j < n_; ++j) {
      square += 2.0 * lapack::sum_of_squares(rest.block(j, j, n_ - j, 1));
      rest(j, j) = T{1 + real(rest(j, j))};
    }
    if (square < 1) return true;
    Int info = 0;
    routines_->cholesky("L", &n_, rest.data(), &n_, &info, 1);
    return info == 0;
  }

  void store_solution(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    if (sides_ == 0) return;
    const char* const adjoint = is_complex_v<T> ? "C" : "T";
    Int ignored = 0;
    const auto b = lapack::columns(x.x, m_, sides_);
    const auto top = b.block(0, 0, n_, sides_);
    if (wide_) lapack::substitute(*routines_, triangle(x).adjoint(), top, x.work);
    if (applies_in_simd_) {
      in_simd(x).apply(b, !wide_);
    } else {
      const Int work_size = lapack::work_to_apply_q(sides_, work_size_);
      routines_->apply_q("L", wide_ ? "N" : adjoint, &m_, &sides_, &n_, x.a, &m_, x.tau, x.x, &m_,
                         x.work, &work_size, &ignored, 1, 1);
    }
    if (!wide_) lapack::substitute(*routines_, triangle(x), top, x.work);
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
