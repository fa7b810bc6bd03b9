// Refines the eigenvectors that balancing has made inaccurate, by inverse iteration with the
// unbalanced matrix. The eigenvalues stay those of the balanced matrix, which are nearly always the
// more accurate.
#pragma once

#include "linalg/eig/eigenvectors.hpp"
#include "linalg/eig/hessenberg.hpp"
#include "linalg/eig/residual.hpp"
#include "linalg/eig/shifted_solver.hpp"

namespace shoal::eig {

/// Leaves the Hessenberg form of the input times `scale` in `h` and `tau`. Syncs after.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reduce_unbalanced(const Team& team, const InputView<T>& input, int n,
                                    Real<T> scale, const View& h, T* tau) {
  for_entries(team, n, input.by_rows(), input,
              [&](int i, int j, T value) { h(i, j) = value * scale; });
  team.sync();
  reduce_to_hessenberg(team, h, n, tau);
}

/// Inverse iteration for the left or the right vectors. The whole team works on one at a time.
template <concepts::Team Team, class View>
class Refinement {
 public:
  using T = typename View::Scalar;
  using R = Real<T>;
  using C = Complex<R>;

  /// `h` and `tau` are from `reduce_unbalanced`. `memory` is room for `refinement_reals(n)`.
  SHOAL_DEVICE Refinement(const Team& team, const Eigenpairs<T>& pairs, const View& h, const T* tau,
                          R* memory)
      : team_(team),
        pairs_(pairs),
        h_(h),
        tau_(tau),
        n_(pairs.n),
        x_{memory},
        solver_(team, h, n_, memory + n_ + n_) {
    const Norms<R> of_a = pairs.norms_of_a(team);
    const R bound = residual_bound<R>(n_);
    sum_limit_ = bound * team_max(team, of_a.largest_sum);
    length_limit_ = bound * std::sqrt(team_sum(team, of_a.square) / static_cast<R>(n_));
  }

  /// Replaces vector j, and in a real matrix its conjugate, if its residual is too large and a
  /// smaller one can be had. Returns false if none is small enough, which shows that the value is
  /// wrong. Syncs after.
  [[nodiscard]] SHOAL_DEVICE bool refine(int j) const {
    const R imaginary = is_complex_v<T> ? 0 : pairs_.w(j, 0).im;
    if (imaginary < 0) return true;
    const C value = pairs_.value(j);
    const auto v = [&](int i) { return pairs_.v(i, j); };
    R best = excess(value, v, [&](int i, C residual) { x_.set(i, residual); });
    SHOAL_UNROLL(1)
    for (int attempt = 0; attempt < 2 && best > 1; ++attempt) {
      iterate(j, value, attempt == 0);
      if (const R found = excess(value, x_, [](int, C) {}); found < best) {
        best = found;
        for_lanes(team_, 0, n_, [&](int i) { pairs_.v(i, j) = x_(i); });
        team_.sync();
        if (team_.rank() == 0) finish(j, imaginary > 0);
        team_.sync();
      }
    }
    return !(best > 2);
  }

 private:
  /// The ratio of the residual's norm to its limit. Calls `use(i, entry)` for each entry of the
  /// residual. Syncs after.
  template <class Vector, class Use>
  [[nodiscard]] SHOAL_DEVICE R excess(C value, const Vector& x, const Use& use) const {
    Norms<R> residual;
    R square = 0;
    for_lanes(team_, 0, n_, [&](int i) {
      const C entry = pairs_.template residual<Team>(i, value, x);
      use(i, entry);
      residual.add_to_column(entry);
      square += abs_squared(x(i));
    });
    const R by_sum = team_sum(team_, residual.largest_sum) / sum_limit_;
    const R by_length = std::sqrt(team_sum(team_, residual.square)) / length_limit_;
    square = team_sum(team_, square);
    team_.sync();
    return is_safe_square(square) ? larger(by_sum, by_length) / std::sqrt(square) : INFINITY;
  }

  /// Leaves a new vector in x. If it `corrects`, it solves for the error from the residual in x,
  /// and so changes little (Neumaier, 1985). Otherwise it finds the vector of least residual, which
  /// is a singular vector of A - value I and may be far from the old one.
  SHOAL_DEVICE void iterate(int j, C value, bool corrects) const {
    if (!corrects) {
      // Noise, since the old vector may be orthogonal to that singular vector.
      for_lanes(team_, 0, n_, [&](int i) {
        const R noise = static_cast<R>(2 * (5 * i % 7) - 5) * std::sqrt(Limits<R>::epsilon);
        x_.set(i, pairs_.v(i, j) + C{noise});
      });
      team_.sync();
    }
    reflect(true);
    R scale = 1;
    for_steps(team_, corrects ? 1 : 0, 2, [&](int step) {
      scale = solver_.solve(pairs_.left != (step == 0), step == 0 ? conj(value) : value, x_);
    });
    reflect(false);
    if (corrects)
      for_lanes(team_, 0, n_, [&](int i) { x_.set(i, pairs_.v(i, j) * scale - x_(i)); });
    team_.sync();
  }

  /// Multiplies x by Q or its adjoint, and syncs.
  SHOAL_DEVICE void reflect(bool adjoint) const {
    for_steps(team_, 0, n_ - 1, [&](int done) {
      const int k = adjoint ? done : n_ - 2 - done;
      const auto v = [&](int i) { return i == k + 1 ? T{1} : h_(i, k); };
      C sum{0};
      for_lanes(team_, k + 1, n_, [&](int i) { sum = multiply_add(conj(v(i)), x_(i), sum); });
      const C weight = (adjoint ? conj(tau_[k]) : tau_[k]) * scalar_sum(team_, sum);
      for_lanes(team_, k + 1, n_, [&](int i) { x_.set(i, multiply_add(-v(i), weight, x_(i))); });
      team_.sync();
    });
  }

  /// On one lane: normalizes vector j where it lies.
  SHOAL_DEVICE void finish(int j, bool has_conjugate) const {
    const StridedView<C> v{&pairs_.v(0, j), pairs_.v.row_stride, pairs_.v.col_stride};
    store_normalized(LaneTeam{}, v, n_, 1, static_cast<const R*>(nullptr), true, v);
    if (has_conjugate) for_steps(LaneTeam{}, 0, n_, [&](int i) { v(i, 1) = conj(v(i, 0)); });
  }

  const Team& team_;
  const Eigenpairs<T>& pairs_;
  View h_;
  const T* tau_;
  int n_;
  SplitVector<R> x_;
  ShiftedSolver<Team, View> solver_;
  R sum_limit_ = 0;  // of one vector's residual
  R length_limit_ = 0;
};

/// Checks the vectors in the caller's outputs, and refines those that need it. `peak` is about the
/// size of the input's largest entry, and `memory` has `refinement_entries(n)` entries. Returns
/// false if it `may_give_up` and has met a wrong eigenvalue. Syncs before and after.
template <Memory Where, concepts::Team Team, class T>
SHOAL_DEVICE bool refine_vectors(const Team& team, const Request& request, std::int64_t item, int n,
                                 Real<T> peak, bool may_give_up, T* memory) {
  // A matrix that was in registers has its checks unrolled, but not the rare work after them.
  using Lanes = std::conditional_t<Team::kind == TeamKind::lane, LaneTeam, Team>;
  const Lanes& lanes = team;
  const MatrixView<T, Where> h{memory, n};
  T* const tau = h.column(n);
  bool reduced = false;
  bool goes_on = true;
  team.sync();
  for_sides(team, request.options, [&](bool left) {
    const Eigenpairs<T> pairs(request, item, n, unit_scale(peak), left);
    if (!goes_on || pairs.are_accurate(team)) return;
    team.sync();
    if (!reduced) reduce_unbalanced(lanes, pairs.input, n, pairs.scale, h, tau);
    reduced = true;
    const Refinement refinement(lanes, pairs, h, tau, reinterpret_cast<Real<T>*>(tau + n));
    SHOAL_UNROLL(1)
    for (int j = 0; j < n && goes_on; ++j) goes_on = refinement.refine(j) || !may_give_up;
  });
  team.sync();
  return goes_on;
}

}  // namespace shoal::eig
