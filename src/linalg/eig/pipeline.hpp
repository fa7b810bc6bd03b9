// One matrix from input to outputs. Hessenberg, Schur and eig are the same stages, stopped sooner
// or later, and share one kernel.
#pragma once

#include "linalg/blocks/scaling.hpp"
#include "linalg/eig/back_substitution.hpp"
#include "linalg/eig/balance.hpp"
#include "linalg/eig/eigenvectors.hpp"
#include "linalg/eig/hessenberg.hpp"
#include "linalg/eig/register_iteration.hpp"
#include "linalg/eig/residual.hpp"
#include "linalg/eig/standard_form.hpp"
#include "linalg/eig/storage.hpp"

namespace shoal::eig {

template <class Team, class Store>
class Pipeline {
 public:
  SHOAL_DEVICE Pipeline(const Team& team, const Job& job, std::int64_t item, const Store& storage)
      : team_(team), job_(job), item_(item), storage_(storage) {}

  /// Returns false if balancing spoilt the vectors, so that it must run again without scaling.
  SHOAL_DEVICE bool run(bool may_even_out) {
    const std::int32_t info = solve(may_even_out && is(Operation::eig));
    if (info != info_ok) spoil_outputs();
    if (job_.info != nullptr && team_.rank() == 0) job_.info[item_] = info;
    return info != info_ok || !in_doubt_ || vectors_are_accurate();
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

  SHOAL_DEVICE std::int32_t solve(bool even_out) {
    const int n = storage_.order();
    const Square a = storage_.square();
    const Hessenberg h = storage_.hessenberg();
    const bool needs_z = job_.vectors.data != nullptr || job_.options.left;

    auto [peak, has_zero] = load_and_survey(team_, job_.a, item_, n, a);
    if (!is_finite(peak)) return info_not_finite;
    input_peak_ = peak;

    // Balancing comes before most of the scaling down, which could flush the very entries it lifts.
    exponent_ = scale_into_range(team_, a, n, peak, summable_exponent<R>);
    const Balance balance = balance_matrix(team_, a, n, has_zero && !is(Operation::hessenberg),
                                           even_out, storage_.balance_record());
    constexpr int harmless_spread = 3;
    in_doubt_ = needs_z && scale_spread(team_, n, balance) > harmless_spread;
    if (balance.scaled) peak = peak_of(team_, a, n);
    exponent_ += scale_into_range(team_, a, n, peak, squarable_exponent<R>);

    T* tau = storage_.template spare<T>();
    reduce_to_hessenberg(team_, a, n, tau);
    if (is(Operation::hessenberg)) {
      store_hessenberg(a, tau);
    } else if (!job_.layout.in_place) {
      copy_hessenberg(h, a);
    }
    if (needs_z) form_hessenberg_q(team_, a, n, tau);

    if (!is(Operation::hessenberg)) {
      const IterationSettings settings{n, needs_z || is(Operation::schur), needs_z,
                                       job_.log_capacity, job_.max_sweeps};
      if (!iterate(team_, h, a, settings, storage_.log())) return info_no_convergence;
      if constexpr (!is_complex_v<T>) {
        standardize_blocks(team_, h, a, settings, storage_.template spare<PlaneRotation<R>>());
      }
    }

    if (is(Operation::eig)) {
      store_eigenvalues(h);
      if (needs_z) store_both_sides(h, a, balance);
    } else {
      if (is(Operation::schur)) store_schur_form(h);
      if (needs_z) store_unitary_factor(a, balance);
    }
    return info_ok;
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
    store(team_, has_own_square() ? out : as_columns(out), storage_.order(), [&](int i, int j) {
      if (i <= j + 1) return times_power_of_two(a(i, j), exponent_);
      return job_.options.packed ? a(i, j) : T{0};
    });
    if (!has_own_square()) restore_layout(team_, out, storage_.order());
    if (job_.options.packed) {
      for_lanes(team_, 0, storage_.order() - 1,
                [&](int k) { matrix_of<T>(job_.values, item_)(k, 0) = tau[k]; });
    }
  }

  SHOAL_DEVICE void store_schur_form(const Hessenberg& t) const {
    store(team_, matrix_of<T>(job_.form, item_), storage_.order(),
          [&](int i, int j) { return i <= j + 1 ? times_power_of_two(t(i, j), exponent_) : T{0}; });
  }

  SHOAL_DEVICE void store_unitary_factor(const Square& z, const Balance& balance) const {
    unbalance(team_, z, storage_.order(), balance, false);
    const auto out = matrix_of<T>(job_.vectors, item_);
    if constexpr (works_in_outputs) {
      restore_layout(team_, out, storage_.order());
    } else {
      team_.sync();
      store(team_, out, storage_.order(), z);
    }
  }

  SHOAL_DEVICE void store_eigenvalues(const Hessenberg& t) const {
    const auto out = matrix_of<C>(job_.values, item_);
    for_lanes(team_, 0, storage_.order(), [&](int j) {
      if constexpr (is_complex_v<T>) {
        out(j, 0) = times_power_of_two(t(j, j), exponent_);
      } else {
        out(j, 0) =
            times_power_of_two(C{t(j, j), imaginary_part(t, storage_.order(), j)}, exponent_);
      }
    });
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
      for_sides([&](bool left) {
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
    unbalance(team_, z, n, balance, left);
    team_.sync();

    const auto out = vectors_of(left);
    const auto lines = works_in_outputs ? as_columns(out) : out;
    store_normalized(team_, z, n, imaginary, balance.scaled,
                     left ? lines.columns_reversed(n) : lines);
    if constexpr (works_in_outputs) restore_layout(team_, out, n);
  }

  /// Syncs before and after.
  [[nodiscard]] SHOAL_DEVICE bool vectors_are_accurate() const {
    bool accurate = true;
    team_.sync();
    for_sides([&](bool left) {
      accurate &=
          has_small_residual(team_, InputView<T>(job_.a, item_), storage_.order(), input_peak_,
                             matrix_of<C>(job_.values, item_), vectors_of(left), left);
    });
    team_.sync();
    return accurate;
  }

  template <class Body>
  SHOAL_DEVICE void for_sides(const Body& body) const {
    if constexpr (fixed_order<Team> > 0) {
      body(false);
    } else {
      for_steps(team_, job_.options.left ? 0 : 1, job_.options.vectors ? 2 : 1,
                [&](int side) { body(side == 0); });
    }
  }

  [[nodiscard]] SHOAL_DEVICE StridedView<C> vectors_of(bool left) const {
    return matrix_of<C>(left ? job_.left_vectors : job_.vectors, item_);
  }

  template <class Entry>
  SHOAL_DEVICE void spoil(const Output& output, int rows, int cols) const {
    if (output.data == nullptr) return;
    const auto out = matrix_of<Entry>(output, item_);
    for_lanes(team_, 0, rows, [&](int i) {
      for_steps(LaneTeam{}, 0, cols, [&](int j) { out(i, j) = not_a_number<Entry>(); });
    });
  }

  SHOAL_DEVICE void spoil_outputs() const {
    const int n = storage_.order();
    if (is(Operation::eig)) {
      spoil<C>(job_.values, n, 1);
      spoil<C>(job_.vectors, n, n);
      spoil<C>(job_.left_vectors, n, n);
    } else {
      spoil<T>(job_.values, n - 1, 1);
      spoil<T>(job_.form, n, n);
      spoil<T>(job_.vectors, n, n);
    }
  }

  const Team& team_;
  const Job& job_;
  std::int64_t item_;
  Store storage_;
  int exponent_ = 0;  // of the power of two that undoes the scaling
  R input_peak_ = 0;
  bool in_doubt_ = false;
};

/// `storage_for(item)` gives the matrix's Storage or RegisterStorage.
template <class Team, class StorageFor>
SHOAL_DEVICE void solve_matrix(const Team& team, const Job& job, std::int64_t item,
                               const StorageFor& storage_for) {
  SHOAL_UNROLL(1)
  for (bool first_try = true;; first_try = false) {
    forget(item);
    if (Pipeline(team, job, item, storage_for(item)).run(first_try)) return;
  }
}

}  // namespace shoal::eig
