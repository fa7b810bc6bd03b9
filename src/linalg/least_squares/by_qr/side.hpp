// One right-hand side of a problem whose matrix has been factored by QR.
#pragma once

#include "linalg/direct/line_groups.hpp"
#include "linalg/qr/column.hpp"

namespace shoal::least_squares {

/// A factorization of `length` x `lines`, packed as LAPACK does.
template <class View>
struct Factors {
  View packed;
  int length;
  int lines;
  const typename View::Scalar* tau;
  const Real<typename View::Scalar>* reciprocals;  ///< of R's diagonal, which is real
};

/// Every lane of the warp makes the same calls. Each of them syncs the group at its end.
template <concepts::Team Team, class View>
class Side {
 public:
  using T = typename View::Scalar;
  using R = Real<T>;
  using Tile = typename View::Tile;

  /// The right-hand side is the group's line of the factors' matrix.
  SHOAL_DEVICE Side(const direct::LineGroup<Team>& group, const Factors<View>& factors)
      : group_(group), qr_(factors), own_(&factors.packed(group.line, 0)) {}

  /// Overwrites the first entries of `v` with their solution by R, or by its adjoint (trsv).
  SHOAL_DEVICE void substitute(T* v, bool adjoint) const {
    const int n = qr_.lines;
    for_steps(LaneTeam{}, 1, n, [&](int step) {
      const int k = adjoint ? step - 1 : n - step;
      const T known = v[k] * -qr_.reciprocals[k];
      for_shares(group_, adjoint ? k + 1 : 0, adjoint ? n : k, [&](int i) {
        const T entry = qr_.packed(larger(i, k), smaller(i, k));
        v[i] = multiply_add(adjoint ? conj(entry) : entry, known, v[i]);
      });
    });
    for_shares(group_, 0, n, [&](int i) { v[i] = v[i] * qr_.reciprocals[i]; });
  }

  /// Multiplies the line by Q or by its adjoint, a reflector at a time (orm2r).
  SHOAL_DEVICE void reflect(bool adjoint) const {
    auto* const own = reinterpret_cast<Tile*>(own_);
    const int tiles = View::tiles_in(qr_.length);
    for_steps(LaneTeam{}, 0, qr_.lines, [&](int step) {
      const int j = adjoint ? step : qr_.lines - 1 - step;
      const auto reflector = [&](int t) {
        const Tile tail = qr::below<View>(qr_.packed[j], t, j);
        return Tile::of([&](int u) { return t * View::width + u == j ? T{1} : tail[u]; });
      };
      T dot{0};
      for_shares(group_, View::tile_of(j), tiles, [&](int t) {
        const Tile v = reflector(t);
        const Tile entries = own[t];
        unrolled<View::width>([&](int u) { dot = multiply_add(conj(v[u]), entries[u], dot); });
      });
      const T weight = -((adjoint ? conj(qr_.tau[j]) : qr_.tau[j]) * group_sum(group_, dot));
      for_shares(group_, View::tile_of(j), tiles, [&](int t) {
        const Tile entries = own[t];
        own[t] = entries.plus(weight, reflector(t));
      });
    });
  }

  /// Takes Q^H b in the line, and leaves x there. It refines x together with its residual (Bjorck,
  /// 1967), which wins back the digits that QR loses where the rows' sizes differ. `a(i, j)` and
  /// `b(i)` are the problem's entries, and `spare` has room for two solutions and a line.
  template <class A, class B>
  SHOAL_DEVICE void solve_and_refine(const A& a, const B& b, T* spare) const {
    constexpr int most_steps = 12;
    const int m = qr_.length;
    const int n = qr_.lines;
    T* const x = spare;
    T* const change = x + n;
    T* const residual = change + n;
    for_shares(group_, 0, 2 * n + m, [&](int i) { spare[i] = T{0}; });
    R last = INFINITY;
    R before_last = INFINITY;
    bool goes_on = group_.active;
    // An odd half step finds the changes of x and of the residual, and an even one the defects.
    SHOAL_UNROLL(1)
    for (int half = 1; any_team(group_.team, goes_on); ++half) {
      const bool adjoint = half % 2 == 0;
      if (adjoint) find_defects(a, b, x, residual, change);
      for_shares(group_, 0, adjoint ? 0 : n, [&](int j) {
        const T projected = own_[j];
        own_[j] = change[j];
        change[j] = projected - change[j];
      });
      substitute(change, adjoint);
      reflect(adjoint);
      if (adjoint) continue;

      // The errors of x and of the residual take turns to shrink. So a change that is not smaller
      // than the last but one is rounding error, or the start of a divergence.
      const R size = peak_of(change);
      goes_on &= half == 1 || size < before_last / 2;
      for_shares(group_, 0, goes_on ? m : 0, [&](int i) {
        residual[i] = residual[i] + own_[i];
        if (i < n) x[i] = x[i] + change[i];
      });
      // Where the changes shrink at this rate, the next is far under an ulp.
      const R negligible = Limits<R>::epsilon / 1024 * peak_of(x);
      goes_on &= half < 2 * most_steps && (half == 1 || size * (size / last) > negligible);
      before_last = half == 1 ? size : last;
      last = size;
    }
    for_shares(group_, 0, n, [&](int j) { own_[j] = x[j]; });
  }

 private:
  [[nodiscard]] SHOAL_DEVICE R peak_of(const T* solution) const {
    Peak<T> peak;
    for_shares(group_, 0, qr_.lines, [&](int j) { peak.add(solution[j]); });
    return group_max(group_, peak.size());
  }

  /// Leaves b - residual - a x in the line, and -a^H residual in `slope`.
  template <class A, class B>
  SHOAL_DEVICE void find_defects(const A& a, const B& b, const T* x, const T* residual,
                                 T* slope) const {
    for_shares(group_, 0, qr_.length, [&](int i) {
      T sum{0};
      SHOAL_UNROLL(2)
      for (int j = 0; j < qr_.lines; ++j) sum = multiply_add(a(i, j), x[j], sum);
      own_[i] = (b(i) - sum) - residual[i];
    });
    for_steps(LaneTeam{}, 0, qr_.lines, [&](int j) {
      T sum{0};
      for_shares(group_, 0, qr_.length,
                 [&](int i) { sum = multiply_add(conj(a(i, j)), residual[i], sum); });
      sum = group_sum(group_, sum);
      if (group_.leads()) slope[j] = -sum;
    });
    group_.sync();
  }

  direct::LineGroup<Team> group_;
  Factors<View> qr_;
  T* own_;
};

}  // namespace shoal::least_squares
