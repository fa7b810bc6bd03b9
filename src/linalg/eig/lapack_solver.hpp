// One matrix through LAPACK, for eig, schur and hessenberg.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "core/scalar.hpp"
#include "core/views.hpp"
#include "external/lapack.hpp"
#include "linalg/eig/layout.hpp"
#include "linalg/eig/preparation.hpp"
#include "linalg/eig/refinement.hpp"
#include "linalg/eig/vector_iteration.hpp"
#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/plan.hpp"
#include "shoal/plan.hpp"
#include "shoal/problem.hpp"
#include "shoal/types.hpp"

namespace shoal::eig {

template <class T>
class LapackSolver {
  using R = Real<T>;
  using C = ComplexOf<T>;
  using Int = lapack::Int;

  /// Matrices are column-major with no padding.
  struct Arrays {
    T* a;  ///< with room to refine eigenvectors
    T* left;
    T* right;   ///< right eigenvectors, z or q
    T* values;  ///< tau, or eigenvalues: for real T all real parts, then all imaginary parts
    R* reals;   ///< LAPACK's real workspace
    T* work;
    std::uint16_t* balance = nullptr;
    R* record = nullptr;  ///< gebal's
    T* sweeps = nullptr;
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        problem_(problem),
        operation_(problem.operation),
        n_(static_cast<Int>(problem.rows)),
        left_(operation_ == Operation::eig && problem.options.left),
        packed_(operation_ == Operation::hessenberg && problem.options.packed),
        vectors_(problem.options.vectors && !packed_),
        in_simd_(iterates_in_simd(problem) && routines.balance != nullptr &&
                 routines.unbalance != nullptr && routines.real_iteration != nullptr &&
                 routines.eigenvectors != nullptr),
        work_size_(best_work_size()) {}

  [[nodiscard]] std::string routine() const {
    if (in_simd_) return std::string("gehrd") + with_simd_sweeps;
    if (operation_ == Operation::eig) return "geev";
    return operation_ == Operation::schur ? "gees" : "gehrd";
  }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const std::int64_t n = n_;
    return {scratch.take<T>(refinement_entries(n, is_complex_v<T>)),
            scratch.take<T>(left_ ? n * n : 1),
            scratch.take<T>(vectors_ ? n * n : 1),
            scratch.take<T>(2 * n),
            scratch.take<R>(2 * n),
            scratch.take<T>(work_size_),
            scratch.take<std::uint16_t>(n),
            scratch.take<R>(in_simd_ ? n : 0),
            scratch.take<T>(in_simd_ ? VectorIteration<T>::work_size(n_) : 0)};
  }

  /// Solves matrix `index` of the batch, writes its outputs, and returns its info:
  /// `lapack::info_declined` if LAPACK fails on it or cannot be trusted with it.
  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& arrays) const {
    Request request;
    bind(request, problem_, buffers);
    // geev does not report its balancing, so it is repeated here, at little cost beside geev.
    const Preparation<R> prepared =
        operation_ == Operation::eig
            ? prepare(LaneTeam{}, request, index, n_, square(arrays.a), true, arrays.balance)
            : Preparation<R>{};
    const bool in_doubt = may_spoil_vectors(LaneTeam{}, n_, prepared.balance);
    // Scaling down as little as possible keeps the small entries of a graded matrix. But complex
    // geev can return NaN for the vectors of a large defective one, so that gets a second try.
    // The SIMD sweeps come before both.
    for (int attempt = in_simd_ ? 0 : 1; attempt < 3; ++attempt) {
      const bool by_sweeps = attempt == 0;
      const int highest_exponent = attempt < 2 ? lapack::unscaled_exponent<R> : 0;
      lapack::copy(lapack::input<T>(request.a, index, n_, n_), whole(arrays.a));
      const std::optional<R> unscale = lapack::scale_for_lapack(whole(arrays.a), highest_exponent);
      if (!unscale) return info_not_finite;
      // Scaling down before balancing could flush to zero the entries that balancing would scale
      // up.
      if (in_doubt && *unscale > 1) return lapack::info_declined;
      if (by_sweeps && !factorize_by_sweeps(arrays)) continue;
      if (!by_sweeps && factorize(arrays, work_size_) != 0) break;
      if (!vectors_are_finite(arrays)) continue;
      if (operation_ == Operation::eig) {
        store_eigenpairs(arrays, *unscale, request, index);
        if (in_doubt &&
            !refine_vectors<Memory::device>(LaneTeam{}, request, index, n_, prepared.input_peak,
                                            prepared.gained_little, arrays.a)) {
          break;
        }
      } else {
        if (operation_ == Operation::schur && vectors_ && has_drifted(arrays.right)) break;
        store_similarity(arrays, *unscale, buffers, index);
      }
      return info_ok;
    }
    return lapack::info_declined;
  }

 private:
  [[nodiscard]] Int best_work_size() const {
    T unused{};
    R real_work{};
    T answer{};
    const Arrays query{&unused, &unused, &unused, &unused, &real_work, &answer};
    factorize(query, -1);
    // For n = 1 the answer may be below the minimum.
    return lapack::queried_size(answer) + 4 * n_;
  }

  /// Returns LAPACK's info. With a `work_size` of -1, only puts the best size in `work[0]`.
  Int factorize(const Arrays& x, Int work_size) const {
    const char* left = left_ ? "V" : "N";
    const char* right = vectors_ ? "V" : "N";
    const Int* n = &n_;
    [[maybe_unused]] T* imaginary_parts = work_size < 0 ? x.values : x.values + n_;
    Int selected = 0;
    Int info = 0;
    if (operation_ == Operation::hessenberg) return reduce_to_hessenberg(x, work_size);
    if constexpr (is_complex_v<T>) {
      if (operation_ == Operation::eig) {
        routines_->eig(left, right, n, x.a, n, x.values, x.left, n, x.right, n, x.work, &work_size,
                       x.reals, &info, 1, 1);
      } else {
        routines_->schur(right, "N", nullptr, n, x.a, n, &selected, x.values, x.right, n, x.work,
                         &work_size, x.reals, nullptr, &info, 1, 1);
      }
    } else if (operation_ == Operation::eig) {
      routines_->eig(left, right, n, x.a, n, x.values, imaginary_parts, x.left, n, x.right, n,
                     x.work, &work_size, &info, 1, 1);
    } else {
      routines_->schur(right, "N", nullptr, n, x.a, n, &selected, x.values, imaginary_parts,
                       x.right, n, x.work, &work_size, nullptr, &info, 1, 1);
    }
    return info;
  }

  /// The steps of geev or gees, with our own iteration. Returns whether that converged.
  [[nodiscard]] bool factorize_by_sweeps(const Arrays& x) const {
    const Int* n = &n_;
    const bool is_eig = operation_ == Operation::eig;
    const char* const balancing = is_eig ? "B" : "P";
    const bool is_whole = !is_eig || vectors_ || left_;
    T* const z = left_ && !vectors_ ? x.left : x.right;
    Int first = 0;
    Int last = 0;
    Int info = 0;
    routines_->balance(balancing, n, x.a, n, &first, &last, x.record, &info, 1);
    routines_->hessenberg(n, &first, &last, x.a, n, x.values, x.work, &work_size_, &info);
    if (vectors_ || left_) {
      std::copy_n(x.a, at(0, n_), z);
      routines_->hessenberg_q(n, &first, &last, z, n, x.values, x.work, &work_size_, &info);
    }
    if (!VectorIteration<T>{x.sweeps}.run(whole(x.a), is_whole, vectors_ || left_ ? z : nullptr))
      return false;
    if constexpr (is_complex_v<T>) {
      for (Int k = 0; k < n_; ++k) x.values[k] = x.a[at(k, k)];
    } else {
      // All that is left for lahqr is to bring the 2x2 blocks to standard form.
      const Int one = 1;
      const Int wants_form = is_whole ? 1 : 0;
      const Int wants_z = vectors_ || left_ ? 1 : 0;
      routines_->real_iteration(&wants_form, &wants_z, n, &one, n, x.a, n, x.values, x.values + n_,
                                &one, n, z, n, &info);
    }
    if (is_eig && is_whole) find_eigenvectors(x);
    const auto unbalance = [&](const char* side, T* v) {
      routines_->unbalance(balancing, side, n, &first, &last, x.record, n, v, n, &info, 1, 1);
    };
    if (left_) unbalance("L", x.left);
    if (vectors_) unbalance("R", x.right);
    return true;
  }

  /// From the Schur form and its vectors.
  void find_eigenvectors(const Arrays& x) const {
    const char* side = left_ ? "L" : "R";
    if (left_ && vectors_) {
      side = "B";
      std::copy_n(x.right, at(0, n_), x.left);
    }
    const auto call = [&](auto... real_work) {
      Int count = 0;
      Int info = 0;
      routines_->eigenvectors(side, "B", nullptr, &n_, x.a, &n_, x.left, &n_, x.right, &n_, &n_,
                              &count, x.work, real_work..., &info, 1, 1);
    };
    if constexpr (is_complex_v<T>) {
      call(x.reals);
    } else {
      call();
    }
  }

  [[nodiscard]] Int reduce_to_hessenberg(const Arrays& x, Int work_size) const {
    const Int first = 1;
    Int info = 0;
    routines_->hessenberg(&n_, &first, &n_, x.a, &n_, x.values, x.work, &work_size, &info);
    // Forming q works in the same blocks, so the reduction's workspace is enough for it.
    if (vectors_ && work_size >= 0) {
      std::copy_n(x.a, at(0, n_), x.right);
      routines_->hessenberg_q(&n_, &first, &n_, x.right, &n_, x.values, x.work, &work_size, &info);
    }
    return info;
  }

  [[nodiscard]] std::int64_t at(std::int64_t i, std::int64_t j) const { return i + j * n_; }

  [[nodiscard]] MatrixView<T, Memory::device> square(T* entries) const { return {entries, n_}; }

  [[nodiscard]] lapack::Matrix<T> whole(T* entries) const {
    return lapack::columns(entries, n_, n_);
  }

  [[nodiscard]] bool vectors_are_finite(const Arrays& x) const {
    const auto finite = [&](T* v) { return lapack::all_finite(whole(v)); };
    return (!left_ || finite(x.left)) && (!vectors_ || finite(x.right));
  }

  /// Where its shifts stall, gees repeats the same rotation hundreds of times, and with it the same
  /// rounding error. That shows in the lengths of the Schur vectors.
  [[nodiscard]] bool has_drifted(const T* z) const {
    for (std::int64_t j = 0; j < n_; ++j) {
      double square = 0;
      for (std::int64_t i = 0; i < n_; ++i) square += abs_squared(z[at(i, j)]);
      if (std::abs(square - 1) > 8.0 * n_ * Limits<R>::epsilon) return true;
    }
    return false;
  }

  void store_similarity(const Arrays& x, R unscale, const Buffers& buffers,
                        std::int64_t index) const {
    if (operation_ == Operation::schur && vectors_) {
      fix_schur_phases(LaneTeam{}, square(x.a), square(x.right), n_, x.values);
    }
    const int subdiagonals = operation_ == Operation::schur && is_complex_v<T> ? 0 : 1;
    for (Int j = 0; unscale != 1 && j < n_; ++j)
      lapack::scale(whole(x.a).block(0, j, std::min(j + 1 + subdiagonals, n_), 1), unscale);
    const auto form = lapack::output<T>(buffers.outputs[0], index, n_, n_);
    lapack::copy(whole(x.a), form);
    if (packed_) {
      lapack::copy(lapack::columns(x.values, n_ - 1),
                   lapack::output<T>(buffers.outputs[1], index, n_ - 1));
      return;
    }
    lapack::clear_below(form, subdiagonals);
    if (vectors_)
      lapack::copy(whole(x.right), lapack::output<T>(buffers.outputs[1], index, n_, n_));
  }

  void store_eigenpairs(const Arrays& x, R unscale, const Request& request,
                        std::int64_t index) const {
    lapack::assign(lapack::output<C>(request.values, index, n_),
                   [&](Int i, Int) { return eigenvalue(x, i) * unscale; });
    if (left_) store_vectors(x, x.left, request.left_vectors, index);
    if (vectors_) store_vectors(x, x.right, request.vectors, index);
  }

  [[nodiscard]] C eigenvalue(const Arrays& x, std::int64_t j) const {
    if constexpr (is_complex_v<T>) {
      return x.values[j];
    } else {
      return {x.values[j], x.values[n_ + j]};
    }
  }

  /// LAPACK keeps a real matrix's conjugate pairs as shoal's kernels do.
  void store_vectors(const Arrays& x, T* v, const Output& output, std::int64_t index) const {
    store_normalized(LaneTeam{}, square(v), n_, n_, reinterpret_cast<const R*>(x.values + n_),
                     in_simd_, matrix_of<C>(output, index));
  }

  const external::LapackRoutines<T>* routines_;
  Problem problem_;
  Operation operation_;
  Int n_;
  bool left_;
  bool packed_;
  bool vectors_;
  bool in_simd_;
  Int work_size_;
};

}  // namespace shoal::eig
