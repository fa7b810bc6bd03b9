// One matrix from input to outputs. Hessenberg, Schur and eig are the same stages, stopped sooner
// or later, and share one kernel.
#pragma once

#include "linalg/blocks/scaling.hpp"
#include "linalg/eig/back_substitution.hpp"
#include "linalg/eig/balance.hpp"
#include "linalg/eig/eigenvectors.hpp"
#include "linalg/eig/hessenberg.hpp"
#include "linalg/eig/iteration.hpp"
#include "linalg/eig/storage.hpp"

namespace shoal::eig {

template <class Team, class T, Residence Where>
class Pipeline {
 public:
  SHOAL_DEVICE Pipeline(const Team& team, const Job& job, std::int64_t item, std::byte* on_chip)
      : team_(team), job_(job), item_(item), storage_(job, item, on_chip) {}

  SHOAL_DEVICE void run() {
    const std::int32_t info = solve();
    if (info != info_ok) spoil_outputs();
    if (job_.info != nullptr && team_.rank() == 0) job_.info[item_] = info;
  }

 private:
  using R = Real<T>;
  using C = Complex<R>;
  using Square = typename Storage<T, Where>::Square;
  using Hessenberg = typename Storage<T, Where>::Hessenberg;
  static constexpr bool works_in_outputs = Square::memory == Memory::device;

  [[nodiscard]] SHOAL_DEVICE bool is(Operation operation) const {
    return job_.operation == operation;
  }

  SHOAL_DEVICE std::int32_t solve() {
    const int n = job_.n;
    const Square a = storage_.square();
    const Hessenberg h = storage_.hessenberg();
    const bool needs_z = job_.vectors.data != nullptr || job_.options.left;

    auto [peak, has_zero] = load_and_survey(team_, job_.a, item_, n, a);
    if (!is_finite(peak)) return info_not_finite;

    // Balancing comes before most of the scaling down, which could flush the very entries it lifts.
    exponent_ = scale_into_range(team_, a, n, peak, summable_exponent<R>);
    const Balance balance = balance_matrix(team_, a, n, has_zero && !is(Operation::hessenberg),
                                           is(Operation::eig), storage_.balance_record());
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
      team_.sync();
      const IterationSettings settings{n, needs_z || is(Operation::schur), needs_z,
                                       job_.log_capacity, job_.max_sweeps};
      if (!iterate(team_, h, a, settings, storage_.log())) return info_no_convergence;
      if constexpr (!is_complex_v<T>) {
        standardize_blocks(team_, h, a, settings, storage_.template spare<PlaneRotation<R>>());
      }
    }

    if (is(Operation::eig)) {
      store_eigenvalues(h);
      if (needs_z) store_eigenvectors(h, a, balance);
    } else {
      if (is(Operation::schur)) store_schur_form(h);
      if (needs_z) store_unitary_factor(a, balance);
    }
    return info_ok;
  }

  template <class Entry>
  SHOAL_DEVICE void copy_hessenberg(const Hessenberg& to, const Entry& entry) const {
    for_lanes(team_, 0, job_.n, [&](int i) {
      pipelined<smaller(load_depth<Team, Square>, 4)>(
          larger(i - 1, 0), job_.n, 1, [&](int j) { return entry(i, j); },
          [&](int j, T value) { to(i, j) = value; });
    });
  }

  [[nodiscard]] SHOAL_DEVICE bool has_own_square() const {
    return !works_in_outputs || job_.vectors.data != nullptr;
  }

  SHOAL_DEVICE void store_hessenberg(const Square& a, const T* tau) const {
    const auto out = matrix_of<T>(job_.form, item_);
    store(team_, has_own_square() ? out : as_columns(out), job_.n, [&](int i, int j) {
      if (i <= j + 1) return times_power_of_two(a(i, j), exponent_);
      return job_.options.packed ? a(i, j) : T{0};
    });
    if (!has_own_square()) restore_layout(team_, out, job_.n);
    if (job_.options.packed) {
      for_lanes(team_, 0, job_.n - 1, [&](int k) { matrix_of<T>(job_.values, item_)(k, 0) = tau[k]; });
    }
  }

  SHOAL_DEVICE void store_schur_form(const Hessenberg& t) const {
    store(team_, matrix_of<T>(job_.form, item_), job_.n, [&](int i, int j) {
      return i <= j + 1 ? times_power_of_two(t(i, j), exponent_) : T{0};
    });
  }

  SHOAL_DEVICE void store_unitary_factor(const Square& z, const Balance& balance) const {
    unbalance(team_, z, job_.n, balance, false);
    const auto out = matrix_of<T>(job_.vectors, item_);
    if constexpr (works_in_outputs) {
      restore_layout(team_, out, job_.n);
    } else {
      team_.sync();
      store(team_, out, job_.n, z);
    }
  }

  SHOAL_DEVICE void store_eigenvalues(const Hessenberg& t) const {
    const auto out = matrix_of<C>(job_.values, item_);
    for_lanes(team_, 0, job_.n, [&](int j) {
      C value{t(j, j)};
      if constexpr (!is_complex_v<T>) value.im = imaginary_part(t, job_.n, j);
      out(j, 0) = times_power_of_two(value, exponent_);
    });
  }

  /// The left vectors are the right ones of T^H with its rows and columns reversed, which is upper
  /// triangular again, so one loop body serves both sides.
  SHOAL_DEVICE void store_eigenvectors(const Hessenberg& t, const Square& z,
                                       const Balance& balance) const {
    const int n = job_.n;
    if (job_.options.left) {
      copy_hessenberg(storage_.left_hessenberg(),
                      [&](int i, int j) { return conj(t(n - 1 - j, n - 1 - i)); });
      const Square copy = storage_.left_square();
      for_entries(team_, n, false, z, [&](int i, int j, T value) { copy(i, j) = value; });
    }
    R* imaginary = storage_.template spare<R>();
    SHOAL_UNROLL(1)
    for (int side = job_.options.left ? 0 : 1; side < (job_.options.vectors ? 2 : 1); ++side) {
      const bool left = side == 0;
      const Hessenberg x = left ? storage_.left_hessenberg() : t;
      const Square v = left ? storage_.left_square().columns_reversed(n) : z;
      team_.sync();
      back_substitute(team_, x, n, imaginary);
      multiply_by_triangle(team_, v, x, n);
      team_.sync();
      unbalance(team_, v, n, balance, left);
      team_.sync();

      const auto out = matrix_of<C>(left ? job_.left_vectors : job_.vectors, item_);
      const auto lines = works_in_outputs ? as_columns(out) : out;
      store_normalized(team_, v, n, imaginary, balance.scaled,
                       left ? lines.columns_reversed(n) : lines);
      if constexpr (works_in_outputs) restore_layout(team_, out, n);
    }
  }

  template <class Entry>
  SHOAL_DEVICE void spoil(const Output& output, int rows, int cols) const {
    if (output.data == nullptr) return;
    const auto out = matrix_of<Entry>(output, item_);
    for_lanes(team_, 0, rows, [&](int i) {
      SHOAL_UNROLL(1)
      for (int j = 0; j < cols; ++j) out(i, j) = not_a_number<Entry>();
    });
  }

  SHOAL_DEVICE void spoil_outputs() const {
    const int n = job_.n;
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
  Storage<T, Where> storage_;
  int exponent_ = 0;  // of the power of two that undoes the scaling
};

}  // namespace shoal::eig
