// One matrix from input to outputs. Hessenberg, Schur and eig are the same stages, stopped sooner
// or later, and share one kernel.
#pragma once

#include "linalg/eig/back_substitution.hpp"
#include "linalg/eig/eigenvectors.hpp"
#include "linalg/eig/fused_hessenberg.hpp"
#include "linalg/eig/hessenberg.hpp"
#include "linalg/eig/preparation.hpp"
#include "linalg/eig/refinement.hpp"
#include "linalg/eig/register_iteration.hpp"
#include "linalg/eig/results.hpp"
#include "linalg/eig/standard_form.hpp"
#include "linalg/eig/storage.hpp"

namespace shoal::eig {

/// Only a `Wide` one, for a block, has chains of bulges and can hold long columns in registers.
template <bool Wide, concepts::Team Team, class Store>
class Pipeline {
 public:
  SHOAL_DEVICE Pipeline(const Team& team, const Job& job, std::int64_t item, const Store& storage)
      : team_(team), job_(job), item_(item), storage_(storage) {}

  /// Writes the outputs and info. Returns false if balancing has harmed the eigenvalues, so that it
  /// must run again without balancing's scaling.
  SHOAL_DEVICE bool run(bool may_scale) {
    const std::int32_t info = solve(may_scale && is(Operation::eig));
    results().report(info);
    return info != info_ok || !in_doubt_ ||
           refine_vectors<Square::memory>(team_, job_, item_, storage_.order(), input_peak_,
                                          gained_little_, storage_.refinement_memory());
  }

 private:
  using Square = typename Store::Square;
  using Hessenberg = typename Store::Hessenberg;
  using T = typename Square::Scalar;
  using R = Real<T>;
  using C = Complex<R>;
  static constexpr bool works_in_outputs = Square::memory == Memory::device;

  [[nodiscard]] SHOAL_DEVICE bool is(Operation operation) const {
    return job_.operation == operation;
  }

  SHOAL_DEVICE std::int32_t solve(bool may_scale) {
    const int n = storage_.order();
    const Square a = storage_.square();
    const Hessenberg h = storage_.hessenberg();
    const bool needs_z = job_.vectors.data != nullptr || job_.options.left;

    const Preparation<R> prepared =
        prepare(team_, job_, item_, n, a, may_scale, storage_.balance_record());
    if (!is_finite(prepared.input_peak)) return info_not_finite;
    const Balance balance = prepared.balance;
    exponent_ = prepared.exponent;
    input_peak_ = prepared.input_peak;
    gained_little_ = prepared.gained_little;
    in_doubt_ = needs_z && may_spoil_vectors(team_, n, balance);

    T* tau = storage_.template spare<T>();
    reduce(a, tau);
    if (is(Operation::hessenberg)) {
      store_hessenberg(a, tau);
    } else if (!job_.layout.in_place) {
      copy_hessenberg(h, a);
    }
    if (needs_z) form_q(a, tau);

    if (!is(Operation::hessenberg)) {
      const IterationSettings settings{n, needs_z || is(Operation::schur), needs_z, job_.sweeps};
      if (!iterate<Wide>(team_, h, a, settings, storage_.log())) return info_no_convergence;
      if constexpr (!is_complex_v<T>) {
        standardize_blocks(team_, h, a, settings, storage_.template spare<PlaneRotation<R>>());
      }
    }

    if (is(Operation::eig)) {
      results().store_eigenvalues(h);
      if (needs_z) store_both_sides(h, a, balance);
    } else {
      if (needs_z) unbalance(team_, a, n, n, balance, false);
      if (is(Operation::schur)) {
        if (needs_z) fix_schur_phases(team_, h, a, n, tau);
        results().store_schur_form(h);
      }
      if (needs_z) store_unitary_factor(a);
    }
    return info_ok;
  }

  /// Calls `body<Rows>()` with enough entries for each lane to hold a column. Returns false instead
  /// if the job has the plain reduction.
  template <class Body>
  [[nodiscard]] SHOAL_DEVICE bool if_fused([[maybe_unused]] const Body& body) const {
    if constexpr (Wide) {
      if (job_.layout.reduction_entries == 0) return false;
      constexpr int most = max_fused_rows(sizeof(T));
      if (storage_.order() > most / 2 * team_.warp().size()) {
        body.template operator()<most>();
      } else {
        body.template operator()<most / 2>();
      }
    }
    return Wide;
  }

  SHOAL_DEVICE void reduce(const Square& a, T* tau) const {
    const int n = storage_.order();
    const bool is_done = if_fused([&]<int Rows>() {
      reduce_in_one_pass<Rows>(team_, a, n, tau, storage_.reduction_memory(),
                               job_.layout.reduction_entries);
    });
    if (!is_done) reduce_to_hessenberg(team_, a, n, tau);
  }

  SHOAL_DEVICE void form_q(const Square& a, const T* tau) const {
    const int n = storage_.order();
    if (!if_fused([&]<int Rows>() { form_q_in_registers<Rows>(team_, a, n, tau); }))
      form_hessenberg_q(team_, a, n, tau);
  }

  template <class Entry>
  SHOAL_DEVICE void copy_hessenberg(const Hessenberg& to, const Entry& entry) const {
    for_lanes(team_, 0, storage_.order(), [&](int i) {
      pipelined<Team>(
          larger(i - 1, 0), storage_.order(), 1, [&](int j) { return entry(i, j); },
          [&](int j, T value) { to(i, j) = value; });
    });
  }

  [[nodiscard]] SHOAL_DEVICE bool has_own_square() const {
    return !works_in_outputs || job_.vectors.data != nullptr;
  }

  SHOAL_DEVICE void store_hessenberg(const Square& a, const T* tau) const {
    const auto out = matrix_of<T>(job_.form, item_);
    results().store_hessenberg(a, tau, has_own_square() ? out : as_columns(out));
    if (!has_own_square()) restore_layout(team_, out, storage_.order());
  }

  SHOAL_DEVICE void store_unitary_factor(const Square& z) const {
    const auto out = matrix_of<T>(job_.vectors, item_);
    if constexpr (works_in_outputs) {
      restore_layout(team_, out, storage_.order());
    } else {
      team_.sync();
      store(team_, out, storage_.order(), z);
    }
  }

  /// The left vectors are the right ones of T^H with its rows and columns reversed, which is upper
  /// triangular again, so one loop body serves both sides.
  SHOAL_DEVICE void store_both_sides(const Hessenberg& t, const Square& z,
                                     const Balance& balance) const {
    if constexpr (fixed_order<Team> > 0) {
      store_eigenvectors(t, z, balance, false);
    } else {
      const int n = storage_.order();
      if (job_.options.left) {
        copy_hessenberg(storage_.left_hessenberg(),
                        [&](int i, int j) { return conj(t(n - 1 - j, n - 1 - i)); });
        const Square copy = storage_.left_square();
        for_entries(team_, n, false, z, [&](int i, int j, T value) { copy(i, j) = value; });
      }
      for_sides(team_, job_.options, [&](bool left) {
        store_eigenvectors(left ? storage_.left_hessenberg() : t,
                           left ? storage_.left_square().columns_reversed(n) : z, balance, left);
      });
    }
  }

  SHOAL_DEVICE void store_eigenvectors(const Hessenberg& t, const Square& z, const Balance& balance,
                                       bool left) const {
    const int n = storage_.order();
    R* imaginary = storage_.template spare<R>();
    team_.sync();
    back_substitute(team_, t, n, imaginary);
    multiply_by_triangle(team_, z, t, n);
    team_.sync();
    unbalance(team_, z, n, n, balance, left);
    team_.sync();

    const auto out = vectors_of(left);
    const auto lines = works_in_outputs ? as_columns(out) : out;
    store_normalized(team_, z, n, n, imaginary, balance.scaled,
                     left ? lines.columns_reversed(n) : lines);
    if constexpr (works_in_outputs) restore_layout(team_, out, n);
  }

  [[nodiscard]] SHOAL_DEVICE StridedView<C> vectors_of(bool left) const {
    return matrix_of<C>(left ? job_.left_vectors : job_.vectors, item_);
  }

  [[nodiscard]] SHOAL_DEVICE Results<Team, T> results() const {
    return {team_, job_, item_, storage_.order(), exponent_};
  }

  const Team& team_;
  const Job& job_;
  std::int64_t item_;
  Store storage_;
  int exponent_ = 0;  // of the power of two that undoes the scaling
  R input_peak_ = 0;
  bool in_doubt_ = false;
  bool gained_little_ = false;
};

/// Solves matrix `item` of the job, and writes its outputs and info. `storage_for(item)` gives its
/// Storage or RegisterStorage.
template <bool Wide = false, concepts::Team Team, class StorageFor>
SHOAL_DEVICE void solve_matrix(const Team& team, const Job& job, std::int64_t item,
                               const StorageFor& storage_for) {
  SHOAL_UNROLL(1)
  for (bool first_try = true;; first_try = false) {
    forget(item);
    using Store = decltype(storage_for(item));
    if (Pipeline<Wide, Team, Store>(team, job, item, storage_for(item)).run(first_try)) return;
  }
}

}  // namespace shoal::eig
