// lstsq of a matrix too small to get a workspace, with a team for each right-hand side.
//
// The svd of such a matrix has no QR before it, so it loses digits where the columns' sizes differ,
// as in a polynomial fit. Iterative refinement of x together with its residual (Bjorck, 1967) wins
// these back. A larger tall matrix has a QR first, and does not lose them.
#pragma once

#include "linalg/least_squares/spectrum.hpp"
#include "team/norms.hpp"
#include "team/scaling.hpp"

namespace shoal::least_squares {

/// `use(i, sum of entry(i, l) * vector[l])` for each i below `count`, then a sync.
template <concepts::Team Team, class T, class Entry, class Use>
SHOAL_DEVICE void multiply(const Team& team, int count, int length, const Entry& entry,
                           const T* vector, const Use& use) {
  // A lane for each sum, or all of them for one sum at a time.
  const bool shared = 4 * count <= team.size();
  const int own = team.rank();
  SHOAL_UNROLL(1)
  for (int i = shared ? 0 : own; i < count; i += shared ? 1 : team.size()) {
    T sum{0};
    SHOAL_UNROLL(2)
    for (int l = shared ? own : 0; l < length; l += shared ? team.size() : 1) {
      sum = multiply_add(entry(i, l), vector[l], sum);
    }
    if (shared) sum = scalar_sum(team, sum);
    if (!shared || own == 0) use(i, sum);
  }
  team.sync();
}

/// One right-hand side. All its arithmetic is on an a and a b that are scaled into range.
template <class T, concepts::Team Team>
class ColumnSolver {
 public:
  using R = Real<T>;

  SHOAL_DEVICE ColumnSolver(const Team& team, const Job& job, std::int64_t item, int side,
                            T* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        side_(side),
        m_(job.rows),
        n_(job.cols),
        spectrum_(job, item),
        defect_(on_chip),
        coefficients_(defect_ + m_),
        residual_(coefficients_ + job.values()),
        x_(residual_ + m_),
        change_(x_ + n_) {}

  SHOAL_DEVICE void solve() {
    const int exponent = load();
    const StridedView<T> out = matrix_of<T>(job_.x, item_);
    const auto store = [&](int j, T value) { out(j, side_) = times_power_of_two(value, exponent); };
    project([&](int l, T sum) { coefficients_[l] = sum; });
    const int steps = job_.refined ? steps_worth_taking() : 0;
    if (steps > 0) {
      for_lanes(team_, 0, m_, [&](int i) { residual_[i] = T{0}; });
      update_residual();
    }
    expand([&](int j, T value) {
      if (steps > 0) x_[j] = value;
      if (steps == 0) store(j, value);
    });
    if (steps == 0) return;
    refine(steps);
    for_lanes(team_, 0, n_, [&](int j) { store(j, x_[j]); });
  }

 private:
  [[nodiscard]] SHOAL_DEVICE T a(int i, int j) const {
    return InputView<T>(job_.a, item_)(i, j) * a_scale_;
  }
  [[nodiscard]] SHOAL_DEVICE T b(int i) const {
    return InputView<T>(job_.b, item_)(i, side_) * b_scale_;
  }
  [[nodiscard]] SHOAL_DEVICE T u(int i, int l) const { return matrix_of<T>(job_.u, item_)(i, l); }
  [[nodiscard]] SHOAL_DEVICE T vh(int l, int j) const { return matrix_of<T>(job_.vh, item_)(l, j); }

  /// Sets the scales, and copies the scaled b to the defect. Returns the exponent that scales x
  /// back.
  SHOAL_DEVICE int load() {
    for_lanes(team_, 0, m_, [&](int i) { defect_[i] = b(i); });
    const R peak = peak_of(team_, 0, m_, [&](int i) { return defect_[i]; });
    const int of_a = spectrum_.excess(squarable_exponent<R>);
    const int of_b = excess_exponent(peak, squarable_exponent<R>);
    a_scale_ = power_of_two<R>(-of_a);
    b_scale_ = power_of_two<R>(-of_b);
    if (of_b != 0) for_lanes(team_, 0, m_, [&](int i) { defect_[i] = defect_[i] * b_scale_; });
    team_.sync();
    return of_b - of_a;
  }

  /// Calls `use(l, entry)` for each entry of U^H times the defect.
  template <class Use>
  SHOAL_DEVICE void project(const Use& use) const {
    multiply(team_, job_.values(), m_, [&](int l, int i) { return conj(u(i, l)); }, defect_, use);
  }

  /// Calls `use(j, entry)` for each entry of V S^+ times the coefficients, which it overwrites.
  template <class Use>
  SHOAL_DEVICE void expand(const Use& use) const {
    for_lanes(team_, 0, job_.values(),
              [&](int l) { coefficients_[l] = coefficients_[l] * spectrum_.weight(l, a_scale_); });
    team_.sync();
    multiply(
        team_, n_, job_.values(), [&](int j, int l) { return conj(vh(l, j)); }, coefficients_, use);
  }

  /// residual += defect - U coefficients.
  SHOAL_DEVICE void update_residual() const {
    team_.sync();
    multiply(
        team_, m_, rank_, [&](int i, int l) { return u(i, l); }, coefficients_,
        [&](int i, T sum) { residual_[i] = residual_[i] + (defect_[i] - sum); });
  }

  /// A step multiplies the error by about the condition number times epsilon.
  SHOAL_DEVICE int steps_worth_taking() {
    constexpr R harmless_condition = 32;
    constexpr int most_steps = 12;
    rank_ = spectrum_.rank(n_);
    if (rank_ == 0) return 0;
    const R condition = spectrum_.largest() / spectrum_(rank_ - 1);
    if (condition <= harmless_condition) return 0;
    return condition * condition * Limits<R>::epsilon <= 1 ? 1 : most_steps;
  }

  /// One refinement step on the augmented system residual + a x = b, a^H residual = 0. It updates
  /// the residual, and leaves the correction of x in `change_`.
  SHOAL_DEVICE void find_change() const {
    multiply(
        team_, m_, n_, [&](int i, int j) { return a(i, j); }, x_,
        [&](int i, T sum) { defect_[i] = (b(i) - sum) - residual_[i]; });
    multiply(
        team_, n_, m_, [&](int j, int i) { return conj(a(i, j)); }, residual_,
        [&](int j, T sum) { change_[j] = sum; });
    multiply(
        team_, n_, n_, [&](int l, int j) { return vh(l, j); }, change_,
        [&](int l, T sum) { coefficients_[l] = sum * spectrum_.weight(l, a_scale_); });
    project([&](int l, T sum) { coefficients_[l] = coefficients_[l] + sum; });
    update_residual();
    expand([&](int j, T value) { change_[j] = value; });
  }

  /// The errors of x and of the residual take turns to shrink, so a change need only be smaller
  /// than the last but one. One that is not is rounding error, or the start of a divergence.
  SHOAL_DEVICE void refine(int steps) const {
    const auto size_of = [&](const T* vector) {
      Peak<T> peak;
      for_lanes(team_, 0, n_, [&](int j) { peak.add(vector[j]); });
      return team_max(team_, peak.size());
    };
    R last = size_of(x_);
    R before_last = last;
    SHOAL_UNROLL(1)
    for (int left = steps; left > 0; --left) {
      find_change();
      const R size = size_of(change_);
      if (size < before_last / 2) {
        for_lanes(team_, 0, n_, [&](int j) { x_[j] = x_[j] + change_[j]; });
      } else {
        left = 0;
      }
      before_last = last;
      last = size;
      team_.sync();
    }
  }

  const Team& team_;
  const Job& job_;
  std::int64_t item_;
  int side_;
  int m_;
  int n_;
  Spectrum<R> spectrum_;
  int rank_ = 0;
  R a_scale_ = 1;
  R b_scale_ = 1;
  T* defect_;
  T* coefficients_;
  // Only a team that may refine has these.
  T* residual_;
  T* x_;
  T* change_;
};

template <class T>
struct Columns {
  static constexpr int max_registers = 96;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    ColumnSolver<T, Team>(team, job, index / job.sides, static_cast<int>(index % job.sides),
                          reinterpret_cast<T*>(on_chip))
        .solve();
  }
};

}  // namespace shoal::least_squares
