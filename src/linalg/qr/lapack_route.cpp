#include "linalg/qr/lapack_route.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

#include "core/views.hpp"
#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/plan.hpp"
#include "linalg/lapack/reflectors.hpp"
#include "team/scaling.hpp"

namespace shoal::qr {
namespace {

using lapack::Int;

/// The columns of Q that are asked for.
std::int64_t q_columns(const Problem& problem) {
  const Options& options = problem.options;
  if (problem.operation == Operation::householder_product) return problem.cols;
  if (problem.operation == Operation::apply_q || options.packed || !options.vectors) return 0;
  return options.full ? problem.rows : std::min(problem.rows, problem.cols);
}

/// LAPACK skips what it takes for zeros, and some builds take NaN for one. So a matrix or
/// reflectors that are not finite are declined.
template <class T>
class LapackSolver {
  struct Arrays {
    T* a;  ///< with room for Q, or else the workspace of FewColumns
    T* tau;
    T* c;
    T* work;
    Real<T>* norms;
    Int* order;  ///< from 1
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        operation_(problem.operation),
        options_(problem.options),
        m_(static_cast<Int>(problem.rows)),
        n_(static_cast<Int>(problem.cols)),
        reflectors_(factors() ? std::min(m_, n_) : static_cast<Int>(problem.reflectors)),
        q_columns_(static_cast<Int>(q_columns(problem))),
        sides_(static_cast<Int>(problem.right_hand_sides)),
        has_few_columns_(sides_ > 0 && lapack::has_few_columns(problem, m_, sides_)),
        in_simd_(lapack::reflects_in_simd(
            problem, m_, operation_ == Operation::apply_q ? sides_ : std::max(n_, q_columns_))) {
    T unused{};
    Real<T> unused_real{};
    Int unused_integer = 0;
    T answer{};
    const Arrays query{&unused, &unused, &unused, &answer, &unused_real, &unused_integer};
    const auto prepare = [&](bool found, const char* name, auto step) {
      if (!found) lapack::fail_without(problem, name);
      (this->*step)(query, -1);
      work_size_ = std::max(work_size_, lapack::queried_size(answer));
    };
    if (factors()) {
      prepare(options_.pivoting ? routines.pivoted_qr != nullptr : routines.qr != nullptr,
              first_routine(), &LapackSolver::factor);
    }
    if (q_columns_ > 0) prepare(routines.form_q != nullptr, form_q_name, &LapackSolver::form_q);
    if (sides_ > 0) prepare(routines.apply_q != nullptr, first_routine(), &LapackSolver::apply_q);
    if (in_simd_) work_size_ = std::max(work_size_, lapack::Reflectors<T>::work_size(m_));
  }

  [[nodiscard]] std::string routine() const {
    return std::string(first_routine()) +
           (in_simd_ || has_few_columns_ ? lapack::with_simd_reflectors : "");
  }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const std::int64_t m = m_;
    const std::int64_t pivoted = options_.pivoting ? n_ : 0;
    return {
        scratch.take<T>(has_few_columns_ ? lapack::FewColumns<T>::work_size(m_, reflectors_, sides_)
                                         : m * std::max(n_, q_columns_)),
        scratch.take<T>(reflectors_),
        scratch.take<T>(m * sides_),
        scratch.take<T>(work_size_),
        scratch.take<Real<T>>(is_complex_v<T> ? 2 * pivoted : 0),
        scratch.take<Int>(pivoted)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    if (!(factors() ? store_factors(buffers, index, x) : load_reflectors(buffers, index, x))) {
      return lapack::info_declined;
    }
    if (q_columns_ > 0) {
      in_simd_ ? in_simd(x, reflectors_).form_q(q_columns_) : form_q(x, work_size_);
      lapack::copy(lapack::columns(x.a, m_, q_columns_),
                   lapack::output<T>(buffers.outputs[0], index, m_, q_columns_));
    }
    return sides_ == 0 || store_product(buffers, index, x) ? info_ok : lapack::info_declined;
  }

 private:
  static constexpr const char* form_q_name = is_complex_v<T> ? "ungqr" : "orgqr";

  [[nodiscard]] bool factors() const { return operation_ == Operation::qr; }

  [[nodiscard]] const char* first_routine() const {
    if (factors()) return options_.pivoting ? "geqp3" : "geqrf";
    if (operation_ == Operation::householder_product) return form_q_name;
    return is_complex_v<T> ? "unmqr" : "ormqr";
  }

  [[nodiscard]] lapack::Reflectors<T> in_simd(const Arrays& x, Int cols) const {
    return {lapack::columns(x.a, m_, cols), x.tau, x.work};
  }

  /// c op(Q) is computed as op(Q)^T c^T.
  [[nodiscard]] bool takes_adjoint() const { return options_.transpose != options_.right; }

  // With a `work_size` of -1, each of these three only puts the best size in `work[0]`.
  Int factor(const Arrays& x, Int work_size) const {
    Int info = 0;
    if (!options_.pivoting) {
      routines_->qr(&m_, &n_, x.a, &m_, x.tau, x.work, &work_size, &info);
    } else if constexpr (is_complex_v<T>) {
      routines_->pivoted_qr(&m_, &n_, x.a, &m_, x.order, x.tau, x.work, &work_size, x.norms, &info);
    } else {
      routines_->pivoted_qr(&m_, &n_, x.a, &m_, x.order, x.tau, x.work, &work_size, &info);
    }
    return info;
  }

  void form_q(const Arrays& x, Int work_size) const {
    Int info = 0;
    routines_->form_q(&m_, &q_columns_, &reflectors_, x.a, &m_, x.tau, x.work, &work_size, &info);
  }

  void apply_q(const Arrays& x, Int work_size) const {
    const char* adjoint = is_complex_v<T> ? "C" : "T";
    Int info = 0;
    routines_->apply_q("L", takes_adjoint() ? adjoint : "N", &m_, &sides_, &reflectors_, x.a, &m_,
                       x.tau, x.c, &m_, x.work, &work_size, &info, 1, 1);
  }

  /// All the outputs of qr but Q.
  [[nodiscard]] bool store_factors(const Buffers& buffers, std::int64_t index,
                                   const Arrays& x) const {
    const auto packed = lapack::columns(x.a, m_, n_);
    const auto tau = lapack::columns(x.tau, reflectors_);
    lapack::copy(lapack::input<T>(buffers.inputs[0], index, m_, n_), packed);
    if (!lapack::all_finite(packed)) return false;
    for (Int j = 0; j < n_ && options_.pivoting; ++j) {
      x.order[j] = options_.pinned ? matrix_of<const Int>(buffers.inputs[1], index)(j, 0) : 0;
    }
    if (in_simd_ && !options_.pivoting) {
      in_simd(x, n_).factor(*routines_);
    } else if (factor(x, work_size_) != 0) {
      return false;
    }
    // LAPACK overflows on a column whose norm is over half of the largest number.
    if (!lapack::all_finite(tau) || !lapack::all_finite(packed)) return false;

    if (options_.packed) {
      lapack::copy(packed, lapack::output<T>(buffers.outputs[0], index, m_, n_));
      lapack::copy(tau, lapack::output<T>(buffers.outputs[1], index, reflectors_));
    } else {
      const auto r = lapack::output<T>(buffers.outputs[options_.vectors ? 1 : 0], index,
                                       std::max(reflectors_, q_columns_), n_);
      lapack::copy(packed.block(0, 0, reflectors_, n_), r.block(0, 0, reflectors_, n_));
      lapack::clear_below(r);
    }
    if (options_.pivoting) {
      lapack::assign(lapack::output<Int>(buffers.outputs.back(), index, n_),
                     [&](Int j, Int) { return x.order[j] - 1; });
    }
    return true;
  }

  [[nodiscard]] bool load_reflectors(const Buffers& buffers, std::int64_t index,
                                     const Arrays& x) const {
    if (reflectors_ == 0) return true;
    const auto packed = lapack::columns(x.a, m_, reflectors_);
    const auto tau = lapack::columns(x.tau, reflectors_);
    lapack::copy(lapack::input<T>(buffers.inputs[1], index, reflectors_, 1), tau);
    if (has_few_columns_) return true;  // they are read in place, and the product is checked
    lapack::copy(lapack::input<T>(buffers.inputs[0], index, m_, reflectors_), packed);
    lapack::clear_below(packed.transposed());
    for (Int k = 0; k < reflectors_; ++k) packed(k, k) = T{0};
    return lapack::all_finite(tau) && lapack::all_finite(packed);
  }

  [[nodiscard]] bool are_finite(const lapack::ConstMatrix<T>& packed, const T* tau) const {
    for (Int k = 0; k < reflectors_; ++k) {
      if (!is_finite(tau[k]) || !lapack::all_finite(packed.block(k + 1, k, m_ - k - 1, 1)))
        return false;
    }
    return true;
  }

  /// LAPACK has Q and its adjoint. Their conjugates act on the conjugate of c. Returns false,
  /// and writes nothing, if c is so large that LAPACK might overflow, or if FewColumns has met
  /// a reflector that is not finite.
  [[nodiscard]] bool store_product(const Buffers& buffers, std::int64_t index,
                                   const Arrays& x) const {
    const bool conjugates = options_.conjugate != takes_adjoint();
    const auto from_left = [&](auto batch) { return options_.right ? transposed(batch) : batch; };
    const auto c = lapack::columns(x.c, m_, sides_);
    lapack::copy(lapack::input<T>(from_left(buffers.inputs[2]), index, m_, sides_), c);
    const auto limit = power_of_two<Real<T>>(summable_exponent<Real<T>>);
    const auto may_overflow = [&](T entry) { return is_finite(entry) && abs_max(entry) > limit; };
    if (lapack::peak(c) > limit && std::any_of(x.c, x.c + std::int64_t{m_} * sides_, may_overflow))
      return false;
    if (conjugates) lapack::conjugate(c);
    if (has_few_columns_) {
      const auto packed = lapack::input<T>(buffers.inputs[0], index, m_, reflectors_);
      lapack::FewColumns<T>{packed, x.tau, x.a}.apply(c, takes_adjoint());
      if (!lapack::all_finite(c) && !are_finite(packed, x.tau)) return false;
    } else if (in_simd_) {
      in_simd(x, reflectors_).apply(c, takes_adjoint());
    } else {
      apply_q(x, lapack::work_to_apply_q(sides_, work_size_));
    }
    if (conjugates) lapack::conjugate(c);
    lapack::copy(c, lapack::output<T>(from_left(buffers.outputs[0]), index, m_, sides_));
    return true;
  }

  const external::LapackRoutines<T>* routines_;
  Operation operation_;
  Options options_;
  Int m_;
  Int n_;
  Int reflectors_;
  Int q_columns_;
  Int sides_;
  bool has_few_columns_;
  bool in_simd_;
  Int work_size_ = 1;
};

}  // namespace

lapack::Solver lapack_solver(const Problem& problem, lapack::Tables tables) {
  // The blocked routines work in an array of up to this many rows.
  constexpr std::int64_t block_rows = 128;
  const std::int64_t widest =
      std::max({problem.cols, q_columns(problem), problem.right_hand_sides});
  lapack::require_indexable(problem,
                            static_cast<double>(std::max(problem.rows, block_rows) * widest));
  // Another library is there to be called, whatever the size.
  Problem asked = problem;
  if (tables != lapack::system_tables) asked.backend = Backend::vendor;
  return lapack::solver_of<LapackSolver>(asked, tables);
}

Plan plan_lapack(const Problem& problem) {
  return lapack::plan_batch(problem, lapack_solver(problem, lapack::system_tables));
}

}  // namespace shoal::qr
